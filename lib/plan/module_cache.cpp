#include "plan/module_cache.hpp"

#include <utility>

#include "compiler/encoding.hpp"
#include "compiler/nvcc_flags.hpp"
#include "compiler/nvrtc_program.hpp"
#include "compiler/options.hpp"
#include "compiler/rejection.hpp"
#include "diagnostic/suggestion.hpp"
#include "image/signature.hpp"
#include "toolchain/database.hpp"

namespace cubin::plan {
namespace {

namespace fs = std::filesystem;

/// A "did you mean" line for a misspelt template, or nothing.
std::string template_suggestion(const std::vector<std::string>& names, const std::vector<image::Kernel>& kernels) {
  const auto stem_of = [](const std::string& name) { return std::string(image::without_template_arguments(name)); };
  std::vector<std::string> known;
  known.reserve(kernels.size());
  for (const image::Kernel& kernel : kernels)
    known.push_back(stem_of(image::as_declared(image::demangle(kernel.symbol).name)));
  for (const std::string& name : names) {
    const std::optional<std::string> closest = closest_name(stem_of(name), known);
    if (closest && *closest != stem_of(name)) return formatted("\nDid you mean `{}`?", *closest);
  }
  return "";
}

/// Compiles the request. If the compiler rejects a kernel's name, that may still match an instance in the source: the
/// star in `copy<unsigned sh*>` is a wildcard, and a demangled name is not always valid C++.
compiler::Output compile_or_find_instances(SourceRequest request) {
  try {
    return toolchain::compile_source(request, request.compiler);
  } catch (const compiler::Rejection& rejection) {
    if (!rejection.is_about_name() || request.is_batch) throw;
    std::vector<std::string> names = std::exchange(request.name_expressions, {});
    compiler::Output bare = toolchain::compile_source(request, request.compiler);
    const std::vector<image::Kernel> kernels =
        image::read_contents(image::list_images(as_bytes(bare.image())).front()).kernels;
    if (std::erase_if(names, [&](const std::string& name) { return !image::find_kernels(kernels, name).empty(); }) == 0)
      refuse("{}{}", rejection.what(), template_suggestion(names, kernels));
    request.name_expressions = std::move(names);
    return request.name_expressions.empty() ? bare : toolchain::compile_source(request, request.compiler);
  }
}

/// Whether a name is a pattern, or may be a template without its arguments. Its meaning then depends on which instances
/// exist, so its case cannot share a compilation.
bool depends_on_instances(const std::vector<std::string>& kernels, const std::set<std::string>& templates) {
  return std::any_of(kernels.begin(), kernels.end(), [&](const std::string& kernel) {
    const std::string start = image::parse_signature(kernel).name + "<";
    return image::is_pattern(kernel) || std::any_of(templates.begin(), templates.end(),
                                                    [&](const std::string& stem) { return stem.ends_with(start); });
  });
}

/// For a GPU that it does not know, NVRTC makes older PTX. That may run, but it proves nothing about the code that the
/// source has for that GPU.
void refuse_substitute(const SourceRequest& request, const compiler::Output& output, const Target& target) {
  if (!output.cubin.empty() || output.ptx.empty()) return;
  const image::Architecture& wanted = target.device.architecture;
  if (image::list_images(as_bytes(output.ptx)).front().architecture.sm == wanted.sm) return;
  if (std::ranges::any_of(compiler::options_for_nvrtc(request.options), compiler::chooses_architecture)) return;
  in_context(request.name, [&] { compiler::refuse_unknown_architecture(wanted.text()); });
}

/// A line of advice if a template argument is the bare name of one of the spec's variables, or else nothing.
std::string variable_advice(const std::vector<std::string>& names, const Scope& scope) {
  for (const std::string& name : names) {
    for (const std::string& word : words_in(name)) {
      if (scope.is_variable(word)) return formatted("\nFor the variable {0} in a kernel's name, write ${{{0}}}", word);
    }
  }
  return "";
}

void refuse_source_keys(const spec::Module& module, const std::string& path) {
  if (module.options.empty() && module.defines.empty() && module.include.empty() && !module.compiler &&
      !module.database)
    return;
  refuse_at(module.where,
            "options, defines, include, compiler and database are for source, but {} is not a .cu or .hip file", path);
}

}  // namespace

void ModuleCache::share_through(SharedMemo& memo) {
  shared_ = &memo;
  triton_.share_through(memo);
}

// Within a case, two spellings must be one module, with one set of variables. Another case's spelling is not used: a
// link's folder has headers of its own, and messages would depend on which cases this worker was given.
const InputFile& ModuleCache::file_at(const std::string& path, const Subject& subject) {
  std::error_code unresolved;
  const std::array<std::string, 3> key{subject.spec.path, subject.chosen.name, fs::canonical(path, unresolved)};
  const std::string& spelling = unresolved ? path : spellings_.try_emplace(key, path).first->second;
  return files_.try_emplace(spelling, spelling).first->second;
}

std::vector<std::string> ModuleCache::build_options(const spec::Module& module, Scope& scope, const Target& target) {
  if (!module.database) return {};
  const std::tuple key(scope.path(*module.database), scope.path(module.replaced_path.value_or(module.path.value())),
                       target.device.architecture.is_amd());
  return in_context(module.database->where.text(), [&] {
    return build_options_.get(key, [&] { return std::apply(toolchain::options_from_database, key); });
  });
}

ModuleCache::Batches ModuleCache::batch_siblings(const spec::Module& module, const Subject& subject,
                                                 const Target& target) {
  constexpr std::size_t kMaxInstances = 64;  // Every case loads the whole module, and one compilation has a time limit.
  struct Sibling {
    SourceRequest request;
    std::vector<std::string> kernels;
  };
  std::map<Key, Sibling> distinct;
  std::set<std::string> templates;  // Each name up to and including its `<`.
  for (const spec::Case* sibling : subject.siblings) {
    try {
      Scope scope(subject.spec, *sibling, target.device);
      const auto path = module.path ? std::optional(scope.path(*module.path)) : std::nullopt;
      const SourceRequest request =
          source_request(module, path, build_options(module, scope, target), subject.spec, scope, target);
      std::vector<std::string>& kernels =
          distinct.try_emplace(request.key(), Sibling{request, {}}).first->second.kernels;
      for (const std::string& kernel : kernels_launched_from(module, subject.spec, scope)) {
        if (std::find(kernels.begin(), kernels.end(), kernel) == kernels.end()) kernels.push_back(kernel);
        if (template_name(kernel)) templates.insert(kernel.substr(0, kernel.find('<') + 1));
      }
    } catch (const Error&) {
      // The sibling reports the error when its turn comes.
    }
  }

  Batches batches;
  std::map<Key, std::shared_ptr<std::set<std::string>>> filling;  // Keyed by the request without its instances.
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
  const auto [entry, is_new] = batches_.try_emplace({&module, request.architecture});
  if (is_new) entry->second = batch_siblings(module, subject, target);
  const auto batch = entry->second.find(request.key());
  if (batch == entry->second.end() || batch->second->size() == request.name_expressions.size()) return std::nullopt;
  request.name_expressions.assign(batch->second->begin(), batch->second->end());
  request.is_batch = true;
  return request;
}

std::shared_ptr<const Module> ModuleCache::compile(SourceRequest request, const spec::Module& module,
                                                   const Target& target) {
  const Key key = request.key();
  return from_source_.get(key, [&] {
    if (module.path) request.source = files_.at(request.name).text();
    const auto encoded = [&] { return compiler::encode_output(compile_or_find_instances(request)); };
    compiler::Output output = shared_ != nullptr
                                  ? compiler::decode_output(shared_->get(compiler::encode_texts(key), encoded))
                                  : compile_or_find_instances(request);
    if (target.checks_loading && target.needs_matching_image) refuse_substitute(request, output, target);
    return std::make_shared<const Module>(
        Module::from_compiled(request.name, std::move(output), target, request.is_relocatable()));
  });
}

std::shared_ptr<const Module> ModuleCache::compile_with_siblings(const SourceRequest& request,
                                                                 const spec::Module& module, const Subject& subject,
                                                                 const Target& target) {
  const std::optional<SourceRequest> together = with_siblings(request, module, subject, target);
  if (!together) return compile(request, module, target);
  try {
    return compile(*together, module, target);
  } catch (const Shortage&) {
    throw;
  } catch (const Error&) {
    // The failing instance may be another case's, so compile this case alone. First check the bare source: its error
    // is then remembered for all cases.
    SourceRequest bare = request;
    bare.name_expressions.clear();
    compile(bare, module, target);
    return compile(request, module, target);
  }
}

const toolchain::Loaded& ModuleCache::check_loading(const FoundKernel& found, const Target& target) {
  const Code& code = *found.part->code;
  const unsigned sm = target.device.architecture.sm;
  const std::string kernel = toolchain::is_checked_by_kernel(code.image) ? found.kernel.symbol : "";
  return loaded_.get({found.part, sm, kernel}, [&] {
    return in_context(formatted("{}: {}", code.file.path(), image::describe_with_place(code.image)),
                      [&] { return toolchain::check_loading(code.image, sm, kernel); });
  });
}

std::shared_ptr<const Module> ModuleCache::load(const spec::Module& module, const Subject& subject, Scope& scope,
                                                const Target& target) {
  std::optional<std::string> path;
  if (module.path) {
    path = scope.path(*module.path);
    const InputFile& file = *in_context(module.where.text(), [&] { return &file_at(*path, subject); });
    path = file.path();
    if (!is_source(file)) {
      refuse_source_keys(module, file.path());
      return in_context(formatted("{}: {}", module.where.text(), file.path()), [&] {
        return from_images_.get({file.path(), target.device.architecture.text(), target.needs_matching_image},
                                [&] { return std::make_shared<const Module>(Module::from_images(file, target)); });
      });
    }
  }
  const SourceRequest request =
      source_request(module, path, build_options(module, scope, target), subject.spec, scope, target);
  return in_context(module.where.text(), [&] {
    try {
      return compile_with_siblings(request, module, subject, target);
    } catch (const Shortage&) {
      throw;
    } catch (const Error& error) {
      throw Error(error.kind(), error.what() + variable_advice(request.name_expressions, scope));
    }
  });
}

}  // namespace cubin::plan
