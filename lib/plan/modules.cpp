#include "plan/modules.hpp"

#include <utility>

#include "diagnostic/suggestion.hpp"
#include "image/signature.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

namespace fs = std::filesystem;
using image::Image;

void add_parameter_types(const image::Contents& typed, image::Contents& contents) {
  for (image::Kernel& kernel : contents.kernels) {
    const auto same =
        std::lower_bound(typed.kernels.begin(), typed.kernels.end(), kernel.symbol,
                         [](const image::Kernel& a, const std::string& symbol) { return a.symbol < symbol; });
    if (same != typed.kernels.end() && same->symbol == kernel.symbol) image::add_types_from(*same, kernel);
  }
}

/// Adds the kernels and variables of `chosen`. The PTX that it was made from, if that is at hand, gives their types.
void add_image(Module& module, const InputFile& file, const Image& chosen, const Image* ptx) {
  image::Contents contents = image::read_contents(chosen);
  if (ptx != nullptr && chosen.kind == image::Kind::cubin) add_parameter_types(image::read_contents(*ptx), contents);
  const auto code = std::make_shared<const Code>(Code{file, chosen});
  for (image::Kernel& kernel : contents.kernels) {
    if (module.code_by_symbol.emplace(kernel.symbol, code).second) module.contents.kernels.push_back(std::move(kernel));
  }
  for (image::Global& global : contents.globals) {
    if (module.code_by_symbol.emplace(global.symbol, code).second) module.contents.globals.push_back(std::move(global));
  }
}

const Image* first_of_kind(std::span<const Image> images, image::Kind kind) {
  const auto found =
      std::find_if(images.begin(), images.end(), [kind](const Image& image) { return image.kind == kind; });
  return found != images.end() ? &*found : nullptr;
}

/// A file may hold several fatbins, each with kernels of its own. One image is taken from each.
Module module_from_images(const InputFile& file, const Target& target) {
  const std::vector<Image> images = image::list_images(file.bytes());
  Module module{file.path(), {}, {}, {}};
  bool has_image = false;
  for (auto begin = images.begin(); begin != images.end();) {
    const auto end = std::find_if(
        begin, images.end(), [&](const Image& image) { return image.container.data() != begin->container.data(); });
    std::vector<Image> alternatives(std::exchange(begin, end), end);
    if (target.device.runs_only_ptx)
      std::erase_if(alternatives, [](const Image& image) { return image.kind != image::Kind::ptx; });
    const Image* const ptx = first_of_kind(alternatives, image::Kind::ptx);
    const Image* chosen = image::choose_image(alternatives, target.device.sm);
    if (chosen == nullptr && !target.needs_matching_image)
      chosen = ptx != nullptr ? ptx : first_of_kind(alternatives, image::Kind::cubin);
    if (chosen != nullptr) add_image(module, file, *chosen, ptx);
    has_image |= chosen != nullptr;
  }
  if (!has_image && target.device.runs_only_ptx) {
    unsupported(
        "{0} runs PTX for sm_{1} or earlier, but the module has only {2}; give it the source, or add -gencode "
        "arch=compute_{1},code=compute_{1} to a fatbin",
        target.device.name, target.device.sm, joined(images, ", ", image::describe));
  }
  if (!has_image) {
    unsupported("no image runs on sm_{0}: it has {1}; build it with -arch=sm_{0}", target.device.sm,
                joined(images, ", ", image::describe));
  }
  return module;
}

Module module_from_source(const compiler::Request& request, const Target& target) {
  compiler::Output output = compiler::compile(request);
  const InputFile ptx_file(request.name, Bytes(output.ptx.begin(), output.ptx.end()));
  if (output.ptx.empty()) refuse("with these options, {} compiles to neither a cubin nor PTX", request.name);
  const InputFile file =
      output.cubin.empty() || target.device.runs_only_ptx ? ptx_file : InputFile(request.name, std::move(output.cubin));
  Module module{request.name, {}, {}, std::move(output.symbols)};
  in_context(request.name, [&] {
    const std::vector<Image> images = image::list_images(file.bytes());
    if (target.needs_matching_image && image::choose_image(images, target.device.sm) == nullptr) {
      unsupported("its options ask for {}, which does not run on sm_{}", describe(images.front()), target.device.sm);
    }
    add_image(module, file, images.front(), &image::list_images(ptx_file.bytes()).front());
  });
  return module;
}

bool is_source(const InputFile& file) {
  const std::string extension = lowercase(fs::path(file.path()).extension().string());
  if (image::is_gpu_code(file.bytes())) return false;
  if (extension == ".hip") unsupported("{}: this release cannot compile HIP source", file.path());
  return extension == ".cu" || extension == ".cuh";
}

/// What to instantiate, for a kernel name with template arguments. A parameter list picks among overloads.
std::optional<std::string> template_name(const std::string& kernel_name) {
  const image::Signature signature = image::parse_signature(kernel_name);
  if (!signature.name.ends_with('>')) return std::nullopt;
  if (!signature.parameters) return signature.name;
  return formatted("static_cast<void (*)({})>(&{})", joined(*signature.parameters, ", "), signature.name);
}

compiler::Request request_for(const spec::Module& module, std::span<const std::string> kernel_names, Scope& scope,
                              const device::Properties& device) {
  compiler::Request request;
  // From sm_90 on, the `a` target adds the architecture's own instructions, such as wgmma, and takes nothing away.
  request.architecture =
      formatted("{}_{}{}", device.runs_only_ptx ? "compute" : "sm", device.sm, device.sm >= 90 ? "a" : "");
  request.keeps_lines = device.runs_only_ptx;
  for (const spec::Text& given : module.options) {
    const std::string option = scope.text(given);
    request.options.push_back(option.starts_with("-I") && option.size() > 2
                                  ? "-I" + (scope.spec_directory() / option.substr(2)).string()
                                  : option);
  }
  for (const auto& [name, value] : module.defines)
    request.options.push_back(formatted("-D{}={}", name, scope.text(value)));
  for (const spec::Text& directory : module.include) request.options.push_back("-I" + scope.path(directory));
  for (const std::string& kernel : kernel_names) {
    if (auto name = template_name(kernel)) request.name_expressions.push_back(std::move(*name));
  }
  std::vector<std::string>& names = request.name_expressions;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return request;
}

/// Failures are kept too: a sweep should not compile the same broken source a thousand times.
template <typename Cache, typename Key, typename Make>
std::shared_ptr<const Module> cached(Cache& cache, const Key& key, const Make& make) {
  auto found = cache.find(key);
  if (found == cache.end()) {
    try {
      found = cache.emplace(key, std::make_shared<const Module>(make())).first;
    } catch (const Error& error) {
      found = cache.emplace(key, error).first;
    }
  }
  if (const auto* const error = std::get_if<Error>(&found->second)) throw Error(*error);
  return std::get<0>(found->second);
}

}  // namespace

const image::Kernel& Module::find_kernel(const std::string& wanted) const {
  const auto instantiation = instantiations.find(template_name(wanted).value_or(""));
  const std::vector<const image::Kernel*> found =
      image::find_kernels(contents.kernels, instantiation != instantiations.end() ? instantiation->second : wanted);
  if (found.size() == 1) return *found.front();
  if (found.size() > 1) {
    const auto line = [](const image::Kernel* kernel) { return "\n  " + image::demangle(kernel->symbol).text(); };
    refuse("`{}` matches {} kernels of {}; write one of them in full:{}", wanted, found.size(), name,
           joined(found, "", line));
  }
  if (contents.kernels.empty())
    refuse("{} has no kernel `{}`, nor any other; a template needs its arguments, as in {}<float>", name, wanted,
           wanted);

  constexpr std::size_t kMaxListed = 20;
  std::vector<std::string> names;
  std::string list;
  for (const image::Kernel& kernel : contents.kernels) {
    const image::Signature signature = image::demangle(kernel.symbol);
    names.push_back(signature.name);
    if (names.size() <= kMaxListed) list += "\n  " + signature.text();
  }
  if (names.size() > kMaxListed) list += formatted("\n  and {} more", names.size() - kMaxListed);
  const std::optional<std::string> closest = closest_name(wanted, names);
  refuse("{} has no kernel `{}`{} It has:{}", name, wanted, closest ? formatted("; did you mean `{}`?", *closest) : ".",
         list);
}

const image::Global* Module::find_variable(const std::string& wanted) const {
  const auto found = std::find_if(contents.globals.begin(), contents.globals.end(), [&](const image::Global& global) {
    return global.symbol == wanted || image::demangle(global.symbol).name == wanted;
  });
  return found != contents.globals.end() ? &*found : nullptr;
}

const InputFile& ModuleCache::file_at(const std::string& path) {
  std::error_code unresolved;
  const fs::path real_path =
      fs::canonical(path, unresolved);  // Two spellings must be one module, with one set of variables.
  return files_.try_emplace(unresolved ? path : real_path.string(), path).first->second;
}

std::shared_ptr<const Module> ModuleCache::load(const spec::Module& module, std::span<const std::string> kernel_names,
                                                Scope& scope, const Target& target) {
  const std::string given_path = module.path ? scope.path(*module.path) : "";
  compiler::Request request = request_for(module, kernel_names, scope, target.device);
  return in_context(module.where.text(), [&] {
    const std::string path = module.path ? file_at(given_path).path() : "";
    if (module.path && !is_source(file_at(path))) {
      if (!request.options.empty())
        refuse("options, defines and include are for source, but {} is not a .cu file", path);
      return cached(from_images_, std::tuple(path, target.device.sm, target.needs_matching_image),
                    [&] { return in_context(path, [&] { return module_from_images(file_at(path), target); }); });
    }
    request.name = module.path ? path : "<code>";
    request.source = module.path ? std::string(file_at(path).text()) : module.code.value();
    const fs::path directory = module.path ? fs::path(path).parent_path() : scope.spec_directory();
    request.options.push_back("-I" + (directory.empty() ? "." : directory.string()));
    return cached(from_source_, request, [&] { return module_from_source(request, target); });
  });
}

}  // namespace cubin::plan
