#include "jobs.hpp"

#include <filesystem>
#include <set>

#include "image/host_file.hpp"
#include "messages.hpp"
#include "plan/planner.hpp"
#include "spec/read_spec.hpp"
#include "spec/triton.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

namespace fs = std::filesystem;

/// A file that cannot be read or parsed counts as a spec, so that it is reported and not passed over.
bool may_be_spec(const fs::directory_entry& entry) {
  std::error_code broken;
  if (lowercase(entry.path().extension().string()) != ".json" || entry.is_directory(broken)) return false;
  try {
    return spec::classify(InputFile(entry.path())) != spec::FileContents::other_json;
  } catch (const Error&) {
    return true;
  }
}

/// Each folder is searched once, under its path with the fewest symbolic links.
std::vector<std::string> specs_at(const std::string& path) {
  std::error_code missing;
  if (!fs::is_directory(path, missing)) return {path};
  std::vector<std::string> found;
  try {
    std::set<fs::path> searched;
    for (std::set<std::pair<unsigned, fs::path>> waiting{{0, path}}; !waiting.empty();) {
      const auto [links, folder] = waiting.extract(waiting.begin()).value();
      if (!searched.insert(fs::canonical(folder)).second) continue;
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.is_directory(missing)) waiting.emplace(links + (entry.is_symlink() ? 1 : 0), entry.path());
        if (may_be_spec(entry)) found.push_back(entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse("{}: cannot search: {}", error.path1().empty() ? path : error.path1().string(), error.code().message());
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<std::string> find_specs(const std::vector<std::string>& paths) {
  std::vector<std::string> specs;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    for (std::string& found : specs_at(path)) {
      if (seen.insert(fs::path(found).lexically_normal()).second) specs.push_back(std::move(found));
    }
  }
  if (specs.empty()) refuse("no spec was found in {}", joined(paths, ", "));
  return specs;
}

spec::Spec read_spec_at(const std::string& path) {
  const InputFile file(path);
  const bool is_module = plan::has_source_extension(path) || spec::is_triton_source(path) ||
                         image::is_gpu_code(file.bytes()) || image::is_host_file(file.bytes());
  if (is_module && spec::classify(file) != spec::FileContents::spec)
    refuse("{}: this is a module, not a JSON spec; `cubin-tool init` writes a spec for it", path);
  return spec::read_spec(file);
}

/// What the command line changes in each spec.
class Overrides {
 public:
  explicit Overrides(const SuiteOptions& options) {
    for (const std::string& setting : options.settings) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos) refuse("--set {}: write NAME=VALUE", setting);
      settings_.insert_or_assign(setting.substr(0, equals), setting.substr(equals + 1));
    }
    if (options.seed) seed_ = spec::Formula::parse(*options.seed, Location::whole("--seed"));
    if (options.timeout) timeout_ = spec::Formula::parse(*options.timeout, Location::whole("--timeout"));
    module_path_ = options.module;
  }

  void apply(spec::Spec& spec) {
    for (const auto& [name, value] : settings_) {
      if (spec::override_name(spec, name, value, Location::whole(formatted("--set {}={}", name, value))))
        used_.insert(name);
    }
    if (seed_) spec.seed = seed_;
    if (timeout_) spec.timeout = timeout_;
    if (module_path_) replace_default_module(spec, *module_path_, "--module");
    if (uses_default_module(spec)) {
      is_default_module_used_ = true;
    } else {
      without_default_module_.push_back(spec.path);
    }
  }

  void check_all_used() const {
    if (module_path_ && !is_default_module_used_) refuse("--module replaces the default module, which no launch uses");
    for (const auto& setting : settings_) {
      if (!used_.contains(setting.first)) refuse("--set: no spec has a variable or swept name `{}`", setting.first);
    }
  }

  void warn_of_specs_that_ignore_module() const {
    constexpr std::size_t kMaxListed = 10;
    if (!module_path_ || without_default_module_.empty()) return;
    print_warning(
        formatted("{} is not tested by {}: --module replaces only the default module, which no launch uses there",
                  *module_path_, joined_up_to(kMaxListed, without_default_module_, ", ")));
  }

 private:
  std::map<std::string, std::string> settings_;
  std::set<std::string> used_;
  bool is_default_module_used_ = false;
  std::vector<std::string> without_default_module_;  // The paths of specs.
  std::optional<spec::Formula> seed_;
  std::optional<spec::Formula> timeout_;
  std::optional<std::string> module_path_;
};

bool matches_any(const std::vector<std::string>& globs, const std::string& name) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) { return matches_glob(glob, name); });
}

void give_file_names(std::vector<Job>& jobs) {
  constexpr std::size_t kMaxLength = 160;
  const auto is_unsafe = [](char c) {
    return !is_identifier_part(c) && std::string_view("=,+-.").find(c) == std::string_view::npos;
  };
  std::map<std::string, std::size_t> uses;  // In lower case, as some file systems compare names.
  for (Job& job : jobs) {
    std::string name = job.chosen.name.substr(0, kMaxLength);
    if (name.size() > 1 && name.ends_with(']')) name.pop_back();
    std::replace_if(name.begin(), name.end(), is_unsafe, '_');
    if (name.empty() || !is_identifier_part(name.front())) name.insert(name.begin(), '_');
    const std::size_t count = ++uses[lowercase(name)];
    job.file_name = count == 1 ? name : formatted("{}~{}", name, count);
  }
}

/// Cases go to shards round-robin. That balances the work, since the cases of a sweep tend to grow.
void keep_shard(const std::string& shard, std::vector<Job>& jobs) {
  const std::vector<std::string> parts = split(shard, '/');
  const std::uint64_t number = parse_unsigned(parts.front()).value_or(0);
  const std::uint64_t count = parse_unsigned(parts.back()).value_or(0);
  if (parts.size() != 2 || number < 1 || number > count) refuse("--shard {}: write K/N, with K from 1 to N", shard);
  std::vector<Job> kept;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (index % count == number - 1) kept.push_back(std::move(jobs[index]));
  }
  jobs = std::move(kept);
}

}  // namespace

bool uses_default_module(const spec::Spec& spec) {
  return std::any_of(spec.launches.begin(), spec.launches.end(),
                     [](const spec::Launch& launch) { return !launch.module; });
}

// A source file keeps the old module's defines and options; compiled code has no use for them. A compiled Triton kernel
// uses the metadata beside it, if there is any.
void replace_default_module(spec::Spec& spec, const std::string& given_path, const std::string& option) {
  if (given_path.empty()) refuse("{}: the path is empty", option);
  const fs::path path = fs::absolute(given_path);  // It is not relative to the spec.
  const Location where = Location::whole(option);
  const bool is_source = plan::has_source_extension(given_path) || spec::is_triton_source(given_path);
  spec::Module module = spec.module && is_source ? *spec.module : spec::Module();
  if (!module.replaced_path) module.replaced_path = module.path;
  module.triton = spec.module && !is_source ? spec.module->triton : std::nullopt;
  if (const auto beside = module.triton ? spec::triton_metadata_beside(path) : std::nullopt)
    module.triton = {*beside, where};
  module.where = where;
  module.path = {path.string(), where};
  module.code.reset();
  spec.module = std::move(module);
}

std::vector<Job> collect_jobs(const SuiteOptions& options) {
  Overrides overrides(options);
  std::vector<Job> jobs;
  bool all_were_read = true;
  for (const std::string& path : find_specs(options.paths)) {
    try {
      const auto spec = std::make_shared<spec::Spec>(read_spec_at(path));
      overrides.apply(*spec);
      for (spec::Case& chosen : plan::existing_cases(*spec)) jobs.push_back({path, std::move(chosen), spec, {}});
    } catch (const Error& error) {
      jobs.push_back({path, {fs::path(path).stem(), {}}, nullptr, error});
      all_were_read = false;
    }
  }
  if (all_were_read) overrides.check_all_used();
  overrides.warn_of_specs_that_ignore_module();
  give_file_names(jobs);
  if (!options.filters.empty())
    std::erase_if(jobs, [&](const Job& job) { return !job.error && !matches_any(options.filters, job.chosen.name); });
  if (jobs.empty()) refuse("no case matches --filter {}; --list shows the names", joined(options.filters, " or "));
  if (options.shard) keep_shard(*options.shard, jobs);
  return jobs;
}

}  // namespace cubin::tool
