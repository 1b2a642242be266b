#include "plan/module_cache.hpp"

#include "support/text.hpp"

namespace cubin::plan {
namespace {

namespace fs = std::filesystem;
using image::Image;

Module module_from_source(const compiler::Request& request, const Target& target) {
  compiler::Output output = compiler::compile(request);
  const InputFile ptx_file(request.name, Bytes(output.ptx.begin(), output.ptx.end()));
  if (output.ptx.empty()) refuse("with these options, {} compiles to neither a cubin nor PTX", request.name);
  const InputFile file =
      output.cubin.empty() || target.device.runs_only_ptx ? ptx_file : InputFile(request.name, std::move(output.cubin));
  return in_context(request.name, [&] {
    const std::vector<Image> images = image::list_images(file.bytes());
    if (target.needs_matching_image && image::choose_image(images, target.device.sm) == nullptr) {
      unsupported("its options ask for {}, which does not run on sm_{}", describe(images.front()), target.device.sm);
    }
    Part part{std::make_shared<const Code>(Code{file, images.front()})};
    if (images.front().kind == image::Kind::cubin) part.ptx = {ptx_file, image::list_images(ptx_file.bytes()).front()};
    return Module(request.name, {std::move(part)}, std::move(output.symbols));
  });
}

bool is_source(const InputFile& file) {
  const std::string extension = lowercase(fs::path(file.path()).extension().string());
  if (image::is_gpu_code(file.bytes())) return false;
  if (extension == ".hip") unsupported("{}: this release cannot compile HIP source", file.path());
  return extension == ".cu" || extension == ".cuh";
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

std::vector<std::string> key_of(const compiler::Request& request) {
  std::vector<std::string> key{request.source, request.name, request.architecture,
                               joined(request.name_expressions, "\n")};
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
                    [&] { return in_context(path, [&] { return Module::from_images(file_at(path), target); }); });
    }
    request.name = module.path ? path : "<code>";
    request.source = module.path ? std::string(file_at(path).text()) : module.code.value();
    const fs::path directory = module.path ? fs::path(path).parent_path() : scope.spec_directory();
    request.options.push_back("-I" + (directory.empty() ? "." : directory.string()));
    return cached(from_source_, key_of(request), [&] { return module_from_source(request, target); });
  });
}

}  // namespace cubin::plan
