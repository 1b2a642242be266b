#include "plan/module_cache.hpp"

#include "compiler/options.hpp"
#include "image/signature.hpp"

namespace cubin::plan {
namespace {

namespace fs = std::filesystem;
using image::Image;

Module module_from_source(const compiler::Request& request, const Target& target) {
  compiler::Output output = compiler::compile(request);
  const InputFile ptx_file(request.name, Bytes(output.ptx.begin(), output.ptx.end()));
  if (output.image().empty()) refuse("with these options, {} compiles to neither a cubin nor PTX", request.name);
  const InputFile file =
      output.cubin.empty() || target.device.runs_only_ptx ? ptx_file : InputFile(request.name, std::move(output.cubin));
  return in_context(request.name, [&] {
    const std::vector<Image> images = image::list_images(file.bytes());
    if (target.needs_matching_image && image::choose_image(images, target.device.architecture) == nullptr) {
      unsupported("its options ask for {}, which does not run on {}", describe(images.front()),
                  target.device.architecture.text());
    }
    Part part{std::make_shared<const Code>(Code{file, images.front()})};
    if (images.front().kind == image::Kind::cubin) part.ptx = {ptx_file, image::list_images(ptx_file.bytes()).front()};
    return Module(request.name, {std::move(part)}, std::move(output.symbols));
  });
}

std::vector<std::string> options_of(const spec::Module& module, Scope& scope) {
  std::vector<std::string> words;
  words.reserve(module.options.size());
  for (const spec::Text& option : module.options) words.push_back(scope.text(option));
  std::vector<std::string> options;
  for (compiler::Option& option : compiler::parse_options(words)) {
    // Like every path, it is relative to the spec.
    if (option.kind == compiler::Option::Kind::include_path) option.value = scope.spec_directory() / option.value;
    options.push_back(option.text());
  }
  for (const auto& [name, value] : module.defines) options.push_back(formatted("-D{}={}", name, scope.text(value)));
  for (const spec::Text& directory : module.include) options.push_back("-I" + scope.path(directory));
  return options;
}

/// The default module has the kernels of all its launches, so that they share its variables.
std::vector<std::string> kernels_launched_from(const spec::Module& module, const spec::Spec& spec, Scope& scope) {
  std::vector<std::string> names;
  for (const spec::Launch& launch : spec.launches) {
    if (&module == (launch.module ? &*launch.module : &*spec.module)) names.push_back(scope.text(launch.kernel));
  }
  return names;
}

/// Whether one of the kernels may be a template named without its arguments. Which instances there are then decides
/// what it means.
bool depends_on_instances(const std::vector<std::string>& kernels, const std::set<std::string>& templates) {
  return std::any_of(kernels.begin(), kernels.end(), [&](const std::string& kernel) {
    const std::string start = image::parse_signature(kernel).name + "<";
    return std::any_of(templates.begin(), templates.end(),
                       [&](const std::string& stem) { return stem.ends_with(start); });
  });
}

/// The name expressions come first. A file's path stands for its text.
std::vector<std::string> key_of(const compiler::Request& request, const spec::Module& module) {
  std::vector<std::string> key{joined(request.name_expressions, "\n"), request.name, module.code.value_or(""),
                               request.architecture};
  key.insert(key.end(), request.options.begin(), request.options.end());
  return key;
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

const InputFile& ModuleCache::file_at(const std::string& path) {
  std::error_code unresolved;
  const fs::path real_path =
      fs::canonical(path, unresolved);  // Two spellings must be one module, with one set of variables.
  return files_.try_emplace(unresolved ? path : real_path.string(), path).first->second;
}

/// All but the source's text.
compiler::Request ModuleCache::request_for(const spec::Module& module, const spec::Spec& spec, Scope& scope,
                                           const Target& target) {
  const device::Properties& device = target.device;
  compiler::Request request;
  request.name = module.path ? file_at(scope.path(*module.path)).path() : "<code>";
  // From sm_90 on, the `a` target adds the architecture's own instructions, such as wgmma, and takes nothing away.
  const unsigned sm = device.architecture.sm;
  request.architecture = device.architecture.is_amd()
                             ? device.architecture.text()
                             : formatted("{}_{}{}", device.runs_only_ptx ? "compute" : "sm", sm, sm >= 90 ? "a" : "");
  request.keeps_lines = device.runs_only_ptx;
  request.options = options_of(module, scope);
  const fs::path directory = module.path ? fs::path(request.name).parent_path() : scope.spec_directory();
  request.options.push_back("-I" + (directory.empty() ? "." : directory.string()));

  std::set<std::string> templates;
  for (const std::string& kernel : kernels_launched_from(module, spec, scope)) {
    if (auto name = template_name(kernel)) templates.insert(std::move(*name));
  }
  request.name_expressions.assign(templates.begin(), templates.end());
  return request;
}

ModuleCache::Batches ModuleCache::batch_siblings(const spec::Module& module, const Subject& subject,
                                                 const Target& target) {
  constexpr std::size_t kMaxInstances = 64;  // Every case loads the whole module, and one compilation has a time limit.
  struct Sibling {
    compiler::Request request;
    std::vector<std::string> kernels;
  };
  std::map<Key, Sibling> distinct;
  std::set<std::string> templates;  // Each up to its `<`.
  for (const spec::Case* sibling : subject.siblings) {
    try {
      Scope scope(subject.spec, *sibling, target.device);
      const compiler::Request request = request_for(module, subject.spec, scope, target);
      std::vector<std::string>& kernels =
          distinct.try_emplace(key_of(request, module), Sibling{request, {}}).first->second.kernels;
      for (const std::string& kernel : kernels_launched_from(module, subject.spec, scope)) {
        if (std::find(kernels.begin(), kernels.end(), kernel) == kernels.end()) kernels.push_back(kernel);
        if (template_name(kernel)) templates.insert(kernel.substr(0, kernel.find('<') + 1));
      }
    } catch (const Error&) {
      // That case will report it.
    }
  }

  Batches batches;
  std::map<Key, std::shared_ptr<std::set<std::string>>> filling;  // By all of a request but its name expressions.
  for (const auto& [key, sibling] : distinct) {
    if (depends_on_instances(sibling.kernels, templates)) continue;
    std::shared_ptr<std::set<std::string>>& batch = filling[Key(key.begin() + 1, key.end())];
    if (!batch || batch->size() >= kMaxInstances) batch = std::make_shared<std::set<std::string>>();
    batch->insert(sibling.request.name_expressions.begin(), sibling.request.name_expressions.end());
    batches.emplace(key, batch);
  }
  return batches;
}

std::shared_ptr<const Module> ModuleCache::compile(compiler::Request request, const spec::Module& module,
                                                   const Target& target) {
  return cached(from_source_, key_of(request, module), [&] {
    request.source = module.path ? std::string(file_at(request.name).text()) : module.code.value();
    return module_from_source(request, target);
  });
}

std::shared_ptr<const Module> ModuleCache::load(const spec::Module& module, const Subject& subject, Scope& scope,
                                                const Target& target) {
  if (module.path) {
    const std::string path = scope.path(*module.path);
    const InputFile& file = *in_context(module.where.text(), [&] { return &file_at(path); });
    if (!is_source(file)) {
      if (!options_of(module, scope).empty())
        refuse_at(module.where, "options, defines and include are for source, but {} is not a .cu or .hip file",
                  file.path());
      return in_context(formatted("{}: {}", module.where.text(), file.path()), [&] {
        return cached(from_images_,
                      std::tuple(file.path(), target.device.architecture.text(), target.needs_matching_image),
                      [&] { return Module::from_images(file, target); });
      });
    }
  }
  const compiler::Request request = request_for(module, subject.spec, scope, target);
  if (!request.name_expressions.empty()) {
    const auto [entry, is_new] = batches_.try_emplace({&module, target.device.architecture.text()});
    if (is_new) entry->second = batch_siblings(module, subject, target);
    if (const auto batch = entry->second.find(key_of(request, module)); batch != entry->second.end()) {
      compiler::Request together = request;
      together.name_expressions.assign(batch->second->begin(), batch->second->end());
      try {
        return compile(together, module, target);
      } catch (const Error&) {
        // The instance that does not compile may be another case's.
      }
    }
  }
  return in_context(module.where.text(), [&] { return compile(request, module, target); });
}

}  // namespace cubin::plan
