#include "suite_reports.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "image/host_file.hpp"
#include "messages.hpp"
#include "plan/named_files.hpp"
#include "report/console_reporter.hpp"
#include "report/json_reporter.hpp"
#include "report/junit_reporter.hpp"
#include "spec/read_spec.hpp"
#include "spec/triton.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

/// By any name, or through another descriptor for the same pipe or file.
bool is_standard_output(const std::optional<std::string>& path) {
  const std::optional<int> descriptor = path ? descriptor_named(*path) : std::nullopt;
  struct stat own {};
  struct stat standard {};
  return descriptor && ::fstat(*descriptor, &own) == 0 && ::fstat(STDOUT_FILENO, &standard) == 0 &&
         own.st_dev == standard.st_dev && own.st_ino == standard.st_ino;
}

bool is_read_by(const std::vector<Job>& jobs, const std::string& path) {
  std::set<const spec::Spec*> seen{nullptr};
  return std::ranges::any_of(jobs, [&](const Job& job) {
    return is_same_file(job.path, path) || (seen.insert(job.spec.get()).second &&
                                            std::ranges::any_of(plan::files_named_by(*job.spec), [&](const auto& file) {
                                              return is_same_file(file, path);
                                            }));
  });
}

/// Refuses to overwrite an input. `--json a.json b.json` is an easy mistake if one takes --json for a flag.
const std::string& checked_report_path(std::string_view option, const std::string& path, const std::vector<Job>& jobs) {
  if (path.empty()) refuse("{}: the path is empty", option);
  std::error_code missing;
  if (descriptor_named(path) || !std::filesystem::is_regular_file(path, missing)) return path;
  const InputFile file(path);
  const spec::FileContents contents = spec::classify(file);
  const bool is_unfinished_spec = contents == spec::FileContents::not_json && !file.text().starts_with("<?xml") &&
                                  file.text().find("\"launches\"") != std::string_view::npos;
  const std::string extension = lowercase(std::filesystem::path(path).extension().string());
  const bool is_data = extension == ".npy" || extension == ".npz" || extension == ".safetensors" ||
                       extension == ".py" || spec::triton_metadata_beside(path) == path || is_read_by(jobs, path);
  if (is_data || plan::is_source(file) || contents == spec::FileContents::spec || is_unfinished_spec ||
      image::is_gpu_code(file.bytes()) || image::is_host_file(file.bytes())) {
    refuse("{} {}: this is a spec, a module or data, and the report would overwrite it", option, path);
  }
  return path;
}

}  // namespace

SuiteReports::SuiteReports(const SuiteOptions& options, const SuiteAction& action, const std::vector<Job>& jobs)
    : progress_(jobs.size()), unfinished_(jobs.size()) {
  if (is_standard_output(options.json) && is_standard_output(options.junit))
    refuse("only one report can go to standard output");
  if (options.json && options.junit) check_outputs({*options.json, *options.junit}, {});
  if (options.junit && action.baseline != nullptr) check_outputs({*options.junit}, {&action.baseline->path(), 1});
  const bool stdout_is_taken = is_standard_output(options.json) || is_standard_output(options.junit);
  reporters_.push_back(std::make_unique<report::ConsoleReporter>(report::ConsoleReporter::Options{
      stdout_is_taken ? stderr : stdout, action.device.has_value(), options.rerun_command}));
  if (options.json) {
    reporters_.push_back(std::make_unique<report::JsonReporter>(checked_report_path("--json", *options.json, jobs)));
    if (action.baseline != nullptr && is_same_file(*options.json, action.baseline->path()))
      next_baseline_ = reporters_.back().get();
  }
  if (options.junit)
    reporters_.push_back(std::make_unique<report::JunitReporter>(checked_report_path("--junit", *options.junit, jobs)));
}

template <typename Step>
void SuiteReports::for_each_report(const Step& step) {
  progress_.clear();
  for (std::unique_ptr<report::Reporter>& reporter : reporters_) {
    try {
      if (reporter) step(*reporter);
    } catch (const Error&) {
      if (!error_) error_ = std::current_exception();
      reporter.reset();
    }
  }
}

void SuiteReports::add(const Result& result) {
  --unfinished_;
  for_each_report([&](report::Reporter& reporter) { reporter.add(result); });
}

void SuiteReports::add_rankings(const std::vector<report::Ranking>& rankings) {
  for_each_report([&](report::Reporter& reporter) { reporter.add_rankings(rankings); });
}

void SuiteReports::finish(bool may_replace_baseline) {
  // If a failed run replaced the baseline, a second try would pass.
  if (next_baseline_ != nullptr && (!may_replace_baseline || unfinished_ != 0)) {
    std::erase_if(reporters_, [this](const auto& reporter) { return reporter.get() == next_baseline_; });
    progress_.clear();
    print_warning(
        "--json names the baseline, which is left as it was, since this run did not time and pass all its cases");
  }
  for_each_report([this](report::Reporter& reporter) { reporter.finish(unfinished_); });
  if (error_) std::rethrow_exception(error_);
}

}  // namespace cubin::tool
