// Finds the specs that a command line names, applies its overrides, and selects the cases to run.
#pragma once

#include "spec/cases.hpp"

namespace cubin::tool {

/// The options of every command that takes specs.
struct SuiteOptions {
  std::vector<std::string> rerun_command;  ///< Printed under a failed case, followed by its spec and --filter.
  std::vector<std::string> paths;
  std::vector<std::string> settings;
  std::optional<std::string> seed;
  std::optional<std::string> timeout;
  std::optional<std::string> module;
  std::vector<std::string> filters;
  std::optional<std::string> shard;
  std::optional<std::uint64_t> workers;  ///< --jobs
  std::optional<std::string> json;
  std::optional<std::string> junit;
  bool list = false;
  bool strict = false;
  bool no_skips = false;
};

/// A case, or a spec that could not be read. One bad spec does not keep the others from running.
struct Job {
  std::string path;
  spec::Case chosen;
  std::shared_ptr<const spec::Spec> spec;  ///< Null if there is an error.
  std::optional<Error> error;
  std::string file_name{};  ///< The case's name, made safe as a file name and unique, whichever cases are chosen.
};

bool uses_default_module(const spec::Spec& spec);

/// Errors in the new module are reported against `option`, such as "--module".
void replace_default_module(spec::Spec& spec, const std::string& given_path, const std::string& option);

/// Throws if the options select no case. An empty shard is no error.
std::vector<Job> collect_jobs(const SuiteOptions& options);

}  // namespace cubin::tool
