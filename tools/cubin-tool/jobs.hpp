// From the paths and options on a command line to the cases that they choose.
#pragma once

#include "spec/cases.hpp"
#include "suite_options.hpp"

namespace cubin::tool {

/// A case, or a spec that could not be read. One bad spec does not keep the others from running.
struct Job {
  std::string path;
  spec::Case chosen;
  std::shared_ptr<const spec::Spec> spec;  ///< Null if there is an error.
  std::optional<Error> error;
  std::string file_name{};  ///< The case's name, made safe for a file, and distinct among those of all shards.
};

bool uses_default_module(const spec::Spec& spec);

/// `option` is what messages blame for the new one.
void replace_default_module(spec::Spec& spec, const std::string& given_path, const std::string& option);

/// Refuses options that would leave nothing to do. Only a shard may be empty.
std::vector<Job> collect_jobs(const SuiteOptions& options);

}  // namespace cubin::tool
