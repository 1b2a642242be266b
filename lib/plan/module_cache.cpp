#include "plan/module_cache.hpp"

#include "compiler/rejection.hpp"
#include "image/kernel_search.hpp"
#include "toolchain/database.hpp"

namespace cubin::plan {
namespace {

namespace fs = std::filesystem;
using image::Image;

/// The star in `copy<float*>` is a pointer's, but that in `copy<unsigned*, 4>` may be a wildcard. It is taken for one
/// if there is no such template, and the source has an instance that fits.
compiler::Output compile_with_patterns(SourceRequest request) {
  try {
    return toolchain::compile_source(request, request.compiler);
  } catch (const compiler::Rejection& rejection) {
    std::vector<std::string>& names = request.name_expressions;
    const auto patterns = std::stable_partition(names.begin(), names.end(), [](const std::string& name) {
      return name.find('*') == std::string::npos || name.starts_with("static_cast<");
    });
    const std::vector<std::string> wanted(patterns, names.end());
    if (!rejection.is_about_name() || wanted.empty()) throw;
    names.erase(patterns, names.end());
    compiler::Output output = toolchain::compile_source(request, request.compiler);
    const image::Contents contents = image::read_contents(image::list_images(as_bytes(output.image())).front());
    const auto is_missing = [&](const std::string& name) {
      return image::find_kernels(contents.kernels, name).empty();
    };
    if (std::any_of(wanted.begin(), wanted.end(), is_missing)) throw;
    return output;
  }
}

Module module_from_source(const SourceRequest& request, const Target& target) {
  compiler::Output output = compile_with_patterns(request);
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

/// Whether one of the kernels is a pattern, or may be a template named without its arguments. Which instances there are
/// then decides what it means.
bool depends_on_instances(const std::vector<std::string>& kernels, const std::set<std::string>& templates) {
  return std::any_of(kernels.begin(), kernels.end(), [&](const std::string& kernel) {
    const std::string start = image::parse_signature(kernel).name + "<";
    return image::is_pattern(kernel) || std::any_of(templates.begin(), templates.end(),
                                                    [&](const std::string& stem) { return stem.ends_with(start); });
  });
}

void refuse_source_keys(const spec::Module& module, const std::string& path) {
  if (module.options.empty() && module.defines.empty() && module.include.empty() && !module.compiler &&
      !module.database)
    return;
  refuse_at(module.where,
            "options, defines, include, compiler and database are for source, but {} is not a .cu or .hip file", path);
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

const std::vector<std::string>& ModuleCache::build_options(const spec::Text& database, const std::string& source,
                                                           Scope& scope, const Target& target) {
  const std::tuple key(scope.path(database), source, target.device.architecture.is_amd());
  if (const auto known = build_options_.find(key); known != build_options_.end()) return known->second;
  return build_options_[key] =
             in_context(database.where.text(), [&] { return std::apply(toolchain::options_from_database, key); });
}

SourceRequest ModuleCache::request_for(const spec::Module& module, const spec::Spec& spec, Scope& scope,
                                       const Target& target) {
  if (!module.path) return source_request(module, std::nullopt, {}, spec, scope, target.device);
  const std::string& path = file_at(scope.path(*module.path)).path();
  return source_request(
      module, path, module.database ? build_options(*module.database, path, scope, target) : std::vector<std::string>(),
      spec, scope, target.device);
}

ModuleCache::Batches ModuleCache::batch_siblings(const spec::Module& module, const Subject& subject,
                                                 const Target& target) {
  constexpr std::size_t kMaxInstances = 64;  // Every case loads the whole module, and one compilation has a time limit.
  struct Sibling {
    SourceRequest request;
    std::vector<std::string> kernels;
  };
  std::map<Key, Sibling> distinct;
  std::set<std::string> templates;  // Each up to its `<`.
  for (const spec::Case* sibling : subject.siblings) {
    try {
      Scope scope(subject.spec, *sibling, target.device);
      const SourceRequest request = request_for(module, subject.spec, scope, target);
      std::vector<std::string>& kernels =
          distinct.try_emplace(request.key(), Sibling{request, {}}).first->second.kernels;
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

std::optional<SourceRequest> ModuleCache::with_siblings(SourceRequest request, const spec::Module& module,
                                                        const Subject& subject, const Target& target) {
  if (request.name_expressions.empty()) return std::nullopt;
  const auto [entry, is_new] = batches_.try_emplace({&module, target.device.architecture.text()});
  if (is_new) entry->second = batch_siblings(module, subject, target);
  const auto batch = entry->second.find(request.key());
  if (batch == entry->second.end() || batch->second->size() == request.name_expressions.size()) return std::nullopt;
  request.name_expressions.assign(batch->second->begin(), batch->second->end());
  return request;
}

std::shared_ptr<const Module> ModuleCache::compile(SourceRequest request, const spec::Module& module,
                                                   const Target& target) {
  return cached(from_source_, request.key(), [&] {
    if (module.path) request.source = file_at(request.name).text();
    return module_from_source(request, target);
  });
}

std::shared_ptr<const Module> ModuleCache::load(const spec::Module& module, const Subject& subject, Scope& scope,
                                                const Target& target) {
  if (module.path) {
    const std::string path = scope.path(*module.path);
    const InputFile& file = *in_context(module.where.text(), [&] { return &file_at(path); });
    if (!is_source(file)) {
      refuse_source_keys(module, file.path());
      return in_context(formatted("{}: {}", module.where.text(), file.path()), [&] {
        return cached(from_images_,
                      std::tuple(file.path(), target.device.architecture.text(), target.needs_matching_image),
                      [&] { return Module::from_images(file, target); });
      });
    }
  }
  const SourceRequest request = request_for(module, subject.spec, scope, target);
  const std::optional<SourceRequest> together = with_siblings(request, module, subject, target);
  return in_context(module.where.text(), [&] {
    if (!together) return compile(request, module, target);
    try {
      return compile(*together, module, target);
    } catch (const Error&) {
      // The instance that does not compile may be another case's. If the source itself is broken, once is enough.
      SourceRequest bare = request;
      bare.name_expressions.clear();
      compile(bare, module, target);
      return compile(request, module, target);
    }
  });
}

}  // namespace cubin::plan
