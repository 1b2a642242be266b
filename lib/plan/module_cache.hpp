#pragma once

#include <array>
#include <set>

#include "plan/module.hpp"
#include "plan/source_request.hpp"
#include "plan/triton_modules.hpp"
#include "support/shared_memo.hpp"
#include "toolchain/loading.hpp"

namespace cubin::plan {

/// The case to plan, its spec, and the spec's other cases in this run (its siblings).
struct Subject {
  const spec::Spec& spec;
  const spec::Case& chosen;
  std::span<const spec::Case* const> siblings{};
};

/// Reads or compiles each module once, however many cases use it.
class ModuleCache {
 public:
  /// `module` is the spec's default or a launch's own. For source, the templates that the launches name are
  /// instantiated, together with those of the sibling cases where possible.
  std::shared_ptr<const Module> load(const spec::Module& module, const Subject& subject, Scope& scope,
                                     const Target& target);

  /// Refuses a kernel, from a module of this cache, whose image the target's driver would not load.
  const toolchain::Loaded& check_loading(const FoundKernel& found, const Target& target);

  /// Compiles nothing that another process with the same memo has.
  void share_through(SharedMemo& memo);

  TritonModules& triton() { return triton_; }

 private:
  using Key = std::vector<std::string>;  // From SourceRequest::key().

  /// For each request's key, the template instances that are compiled together with it.
  using Batches = std::map<Key, std::shared_ptr<const std::set<std::string>>>;

  const InputFile& file_at(const std::string& path, const Subject& subject);
  std::vector<std::string> build_options(const spec::Module& module, Scope& scope, const Target& target);
  Batches batch_siblings(const spec::Module& module, const Subject& subject, const Target& target);
  std::optional<SourceRequest> with_siblings(SourceRequest request, const spec::Module& module, const Subject& subject,
                                             const Target& target);
  std::shared_ptr<const Module> compile(SourceRequest request, const spec::Module& module, const Target& target);
  std::shared_ptr<const Module> compile_with_siblings(const SourceRequest& request, const spec::Module& module,
                                                      const Subject& subject, const Target& target);

  SharedMemo* shared_ = nullptr;
  std::map<std::string, InputFile> files_;
  std::map<std::array<std::string, 3>, std::string> spellings_;  // For a spec, a case and a real path.
  Memo<std::tuple<std::string, std::string, bool>, std::shared_ptr<const Module>> from_images_;
  Memo<std::tuple<std::string, std::string, bool>, std::vector<std::string>> build_options_;
  Memo<Key, std::shared_ptr<const Module>> from_source_;
  Memo<std::tuple<const Part*, unsigned, std::string>, toolchain::Loaded> loaded_;
  TritonModules triton_;
  std::map<std::pair<const spec::Module*, std::string>, Batches> batches_;  // For each architecture.
};

}  // namespace cubin::plan
