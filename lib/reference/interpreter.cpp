#include "reference/interpreter.hpp"

#include "toolchain/python.hpp"

namespace cubin::reference {

/// The files of python/.
std::span<const toolchain::Script> reference_scripts();

// It runs where the user is, since PYTHONPATH may be relative.
Interpreter::Process::Process(const std::string& python)
    : conversation(workspace, install_scripts(reference_scripts(), python, workspace),
                   std::filesystem::current_path()) {}

void Interpreter::prepare(bool uses_torch) {
  constexpr double kSecondsToStart = 240;
  if (!process_) process_ = std::make_unique<Process>(toolchain::find_python("it"));
  ask(JsonObject().add("do", "prepare").add("uses_torch", uses_torch), Deadline(kSecondsToStart),
      ErrorKind::unsupported);
}

Json Interpreter::ask(const JsonObject& request, const Deadline& deadline, ErrorKind if_it_dies) {
  const std::optional<std::string> line = process_->conversation.ask(request.text(), deadline);
  if (!line) {
    const std::string message = deadline.has_passed()
                                    ? formatted("Python was still running at the timeout of {} s", deadline.allowance())
                                    : "Python " + process_->conversation.describe_end();
    stop();
    throw Error(if_it_dies, message);
  }
  Json answer = parse_strict_json("Python's answer", *line);
  toolchain::throw_if_refusal(answer);
  return answer;
}

}  // namespace cubin::reference
