#pragma once

#include <set>

#include "plan/module.hpp"
#include "plan/source_request.hpp"
#include "plan/triton_modules.hpp"

namespace cubin::plan {

/// A spec, one of its cases, and all of its cases that this run will do.
struct Subject {
  const spec::Spec& spec;
  const spec::Case& chosen;
  std::span<const spec::Case* const> siblings{};
};

/// Reads or compiles each module once, however many cases use it.
class ModuleCache {
 public:
  /// `module` is the spec's, or one of its launches'. From source, the templates that its launches name are
  /// instantiated: in one compilation with those of the sibling cases, if that succeeds.
  std::shared_ptr<const Module> load(const spec::Module& module, const Subject& subject, Scope& scope,
                                     const Target& target);

  TritonModules& triton() { return triton_; }

 private:
  using Key = std::vector<std::string>;  // All the texts of a request.

  /// The name expressions to compile together, by the key of each request among them.
  using Batches = std::map<Key, std::shared_ptr<const std::set<std::string>>>;

  const InputFile& file_at(const std::string& path);
  std::vector<std::string> build_options(const spec::Module& module, Scope& scope, const Target& target);
  SourceRequest request_for(const spec::Module& module, const spec::Spec& spec, Scope& scope, const Target& target);
  Batches batch_siblings(const spec::Module& module, const Subject& subject, const Target& target);
  std::optional<SourceRequest> with_siblings(SourceRequest request, const spec::Module& module, const Subject& subject,
                                             const Target& target);
  std::shared_ptr<const Module> compile(SourceRequest request, const spec::Module& module, const Target& target);

  std::map<std::string, InputFile> files_;
  Memo<std::tuple<std::string, std::string, bool>, std::shared_ptr<const Module>> from_images_;
  Memo<std::tuple<std::string, std::string, bool>, std::vector<std::string>> build_options_;
  Memo<Key, std::shared_ptr<const Module>> from_source_;
  TritonModules triton_;
  std::map<std::pair<const spec::Module*, std::string>, Batches> batches_;  // For each architecture.
};

}  // namespace cubin::plan
