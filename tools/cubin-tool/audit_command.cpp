#include "commands.hpp"

#include "audit/inputs.hpp"
#include "audit/json_report.hpp"
#include "audit/text_report.hpp"
#include "messages.hpp"
#include "report/terminal.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

constexpr std::size_t kDefaultTop = 20;

std::size_t top_of(const AuditCommand& command) {
  if (command.top.empty()) return kDefaultTop;
  return command.top == "all" ? SIZE_MAX : parse_count("--top", command.top);
}

audit::Gates gates_of(const AuditCommand& command) {
  audit::Gates gates;
  for (const ArchitectureFilter& filter : parse_filters("--require-arch", command.required_architectures)) {
    const auto accepts = [filter](const image::Image& image) { return filter.accepts(image); };
    gates.architectures.push_back({filter.text(), accepts, filter.architecture().is_amd()});
  }
  gates.kernels = command.required_kernels;
  if (command.max_registers) gates.max_registers = parse_count("--max-registers", *command.max_registers);
  if (command.max_stack) gates.max_stack = parse_byte_count("--max-stack", *command.max_stack);
  if (command.max_size) gates.max_size = parse_byte_count("--max-size", *command.max_size);
  gates.threshold = parse_threshold(command.threshold, command.baseline.has_value());
  gates.is_strict = command.strict;
  return gates;
}

/// A limit on registers can fail for a hundred thousand kernels.
void print_some(std::span<const std::string> messages, std::size_t top, void (*print)(std::string_view)) {
  const std::size_t count = std::min(messages.size(), std::max(top, kDefaultTop));
  for (const std::string& message : messages.first(count)) print(message);
  if (count < messages.size())
    print(formatted("and {} more, which --top all or --json lists", messages.size() - count));
}

/// Returns the exit code. An input that could not be read outranks a gate, which has not seen all of the code.
ExitCode print_findings(const audit::Inventory& inventory, const audit::Verdict& verdict, std::size_t top) {
  print_some(verdict.warnings, top, print_warning);
  std::map<std::string_view, std::vector<std::string>> by_gate;
  for (const audit::Failure& failure : verdict.failures) by_gate[failure.gate].push_back(failure.message);
  for (const auto& [gate, messages] : by_gate) print_some(messages, top, print_error);

  ExitCode code = verdict.failures.empty() ? ExitCode::success : ExitCode::check_failed;
  std::vector<std::string> messages;
  for (const Error& error : inventory.errors) {
    messages.emplace_back(error.what());
    if (code != ExitCode::invalid) code = tool::exit_code_for(error);
  }
  print_some(messages, top, print_error);
  return code;
}

}  // namespace

ExitCode execute(const AuditCommand& command) {
  const std::size_t top = top_of(command);
  audit::Gates gates = gates_of(command);
  std::optional<audit::Inventory> baseline;
  if (command.baseline) {
    check_outputs({command.json}, {&*command.baseline, 1});
    gates.baseline = &baseline.emplace(audit::read_json_report(InputFile(*command.baseline)));
  }
  check_outputs({command.json}, command.inputs);

  const audit::Inventory inventory = audit::read_inputs(command.inputs, command.excluded);
  if (inventory.files.empty()) {
    const ExitCode code = print_findings(inventory, {.warnings = inventory.warnings}, top);
    if (code == ExitCode::success) refuse("there is no GPU code in {}", joined(command.inputs, ", "));
    return code;
  }
  const audit::Verdict verdict = audit::judge(inventory, gates);
  if (command.json != "-") report::Terminal(stdout).write(audit::text_report(inventory, verdict, top));
  if (!command.json.empty()) {
    OutputFile out(command.json);
    audit::write_json_report(inventory, verdict, out);
    out.commit();
  }
  return print_findings(inventory, verdict, top);
}

}  // namespace cubin::tool
