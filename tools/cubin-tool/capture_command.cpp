#include <map>

#include "capture/installation.hpp"
#include "capture/program.hpp"
#include "capture/publisher.hpp"
#include "capture/work_directory.hpp"
#include "commands.hpp"
#include "device/cuda/cuda_device.hpp"
#include "messages.hpp"
#include "record/folder.hpp"
#include "report/terminal.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::tool {
namespace {

namespace fs = std::filesystem;
using Event = record::Folder::Event;

record::Request request_of(const CaptureCommand& command) {
  return {command.kernels,
          parse_count("--skip", command.skip.value_or("0")),
          parse_count("--count", command.count.value_or("1"), 1),
          parse_byte_count("--max-size", command.max_size.value_or("4GiB")),
          static_cast<double>(parse_count("--timeout", command.timeout, 1)),
          command.list};
}

/// Returns the program's exit status.
int record_program(const CaptureCommand& command, record::Request request, const record::Folder& folder,
                   capture::Program& program) {
  const std::string& name = command.program.front();
  const std::optional<std::string> path = toolchain::find_program(name);
  if (!path) refuse("{}: there is no such program, or it may not be run", name);
  if (!device::has_cuda_driver()) unsupported("capture needs an NVIDIA GPU, but no driver is installed");
  request.cupti_candidates = capture::find_cupti(*path);
  const std::string recorder = capture::find_recorder();
  folder.write_request(request);

  capture::Variables variables;
  if (!command.keeps_allocator && !command.list) variables = capture::allocator_variables();
  if (!variables.empty()) {
    const auto assignment = [](const auto& variable) { return formatted("{}={}", variable.first, variable.second); };
    print_note(formatted("setting {}, so that arrays are allocated apart; --keep-allocator forbids that",
                         joined(variables, " and ", assignment)));
  }
  const bool has_set_allocator = !variables.empty();
  variables.insert({{"CUDA_INJECTION64_PATH", recorder}, {record::kFolderVariable, folder.path()}});
  const int status = program.run(*path, command.program, variables, request.timeout);
  if (status != 0 && has_set_allocator)
    print_note(formatted("{} ended with status {}; if it does so only here, try --keep-allocator", name, status));
  return status;
}

/// Throws if nothing was recorded or listed.
void check_events(const CaptureCommand& command, const record::Folder& folder, int status) {
  const std::optional<std::string> error = folder.find(Event::error);
  if (error && !folder.find(Event::loaded)) unsupported("{}", *error);
  if (error) print_warning("launches may be missing: " + *error);
  if (command.list ? path_exists(folder.listing_path()) && fs::file_size(folder.listing_path()) != 0
                   : !folder.record_paths().empty())
    return;
  const std::string program =
      command.program.front() + (status != 0 ? formatted(", which ended with status {},", status) : "");
  if (!folder.find(Event::loaded)) {
    refuse(
        "{} never loaded the recorder: it did not start CUDA, or did so without this environment, as through sudo, a "
        "container or another machine",
        program);
  }
  if (!folder.find(Event::launched)) refuse("{} started CUDA, but launched no kernel", program);
  refuse("{} made no launch that --kernel and --skip select; `capture --list` shows its launches", program);
}

/// Prints a line for each record, and a count of each outcome.
class CaptureReport {
 public:
  void add(std::string_view outcome, report::Colour colour, const std::string& subject, const std::string& details) {
    ++counts_[std::string(outcome)];
    terminal_.write(formatted("  {}  {}{}{}\n", terminal_.coloured(outcome, colour), report::printable_name(subject),
                              details.empty() ? "" : ": ", report::printable_name(details)));
  }

  void finish() const {
    const auto count = [](const auto& entry) { return formatted("{} {}", entry.second, entry.first); };
    terminal_.write(formatted("\n{}\n", joined(counts_, ", ", count)));
  }

 private:
  report::Terminal terminal_{stderr};  // Standard output is the program's.
  std::map<std::string, std::size_t> counts_;
};

/// Returns whether no record was lost to an error.
bool write_specs(const std::string& directory, const record::Folder& folder, capture::Replayer& replayer) {
  using Outcome = record::Record::Outcome;
  using enum report::Colour;
  CaptureReport report;
  capture::RecordedModules modules;
  bool is_complete = true;
  for (const std::string& path : folder.record_paths()) {
    std::string subject = path;
    try {
      const record::Record record = record::read_record(path);
      subject = capture::describe(record);
      if (record.outcome == Outcome::failed) refuse("{}", record.reason);
      if (record.outcome == Outcome::left_out) {
        report.add("left out", yellow, subject, record.reason);
        continue;
      }
      const capture::Recorded recorded(record, folder.store(), modules);
      const capture::Verdict verdict = capture::verify(recorded, replayer);
      report.add(name_of(verdict.kind), verdict.kind == capture::Verdict::Kind::exact ? green : yellow,
                 capture::publish(verdict, directory), verdict.details);
    } catch (const Error& error) {
      report.add("lost", red, subject, error.what());
      is_complete = false;
    }
  }
  report.finish();
  return is_complete;
}

void check_command(const CaptureCommand& command) {
  if (command.program.empty() && (command.records.empty() || command.list))
    refuse("no program was given; put it after `--`");
  if (command.directory.empty() && !command.list) refuse("-o is required; see `cubin-tool capture --help`");
  if (command.records.empty()) return;
  if (!command.program.empty() && path_exists(command.records) && !fs::is_empty(command.records))
    refuse("--records: {} is not an empty folder", command.records);
  if (command.program.empty() && (!command.kernels.empty() || command.skip || command.count || command.max_size))
    refuse("--kernel, --skip, --count and --max-size choose what is recorded, so they need a program");
  if (command.program.empty() && record::Folder(command.records).record_paths().empty())
    refuse("--records: {} holds no record", command.records);
}

}  // namespace

ExitCode execute(const CaptureCommand& command) {
  check_command(command);
  const record::Request request = request_of(command);
  const auto device = device::Selection::parse(command.device);
  if (!command.list) make_directories(command.directory);
  capture::Program program;  // An interruption ends the process before this is destroyed, and so kills what it left.
  std::optional<Interruption> interruption;  // It ends the process, once all below is cleaned up.
  const capture::WorkDirectory work(command.list ? fs::temp_directory_path() : fs::path(command.directory));
  const record::Folder folder(command.records.empty() ? work.path() / "records" : fs::absolute(command.records));

  int status = 0;
  if (!command.program.empty()) {
    status = record_program(command, request, folder, program);
    check_events(command, folder, status);
  }
  if (command.list) {
    report::Terminal(stdout).write(report::printable(InputFile(folder.listing_path()).text()));
    return static_cast<ExitCode>(status);
  }
  try {
    capture::Replayer replayer(work.path(), device, request.timeout, interruption.emplace());
    if (!write_specs(command.directory, folder, replayer) && status == 0) return ExitCode::invalid;
  } catch (const capture::Replayer::Interrupted&) {
    return ExitCode::check_failed;
  }
  return static_cast<ExitCode>(status);
}

}  // namespace cubin::tool
