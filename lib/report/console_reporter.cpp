#include "report/console_reporter.hpp"

#include <algorithm>
#include <utility>

#include "support/format.hpp"
#include "support/text.hpp"

namespace cubin::report {
namespace {

constexpr std::string_view kDetailIndent = "        ";

bool is_diagnostic(const Finding& problem) {
  return problem.kind == FindingKind::invalid || problem.kind == FindingKind::unsupported;
}

/// The lines after the first, so that none can pass for a case's status.
std::string indented(std::string_view text) { return joined(split(text, '\n'), formatted("\n{}  ", kDetailIndent)); }

/// "label: first line", with the other lines indented under it.
std::string labelled(std::string_view label, std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return formatted("{}{}:{}{}\n", kDetailIndent, label, text.starts_with('\n') ? "" : " ", indented(printable(text)));
}

}  // namespace

void ConsoleReporter::add(const Result& result) {
  tally_.add(result.status);
  timings_.add(result);
  warnings_ += result.warnings.size();
  for (const std::string& note : result.notes) notes_[note].push_back(result.name);
  std::string text;
  if (!result.device_name.empty() && devices_.insert(result.device).second) {
    text += printable(formatted("Running on {} ({})\n", result.device, result.device_name));
  }
  if (std::exchange(spec_, result.spec) != result.spec) text += printable_name(result.spec) + "\n";
  out_.write(text + status_line(result) + details(result));
  write_diagnostics(result);
}

std::string ConsoleReporter::status_line(const Result& result) const {
  const auto line = [&](std::string_view word, Colour colour, std::string_view note) {
    return formatted("  {}  {}\n", out_.coloured(word, colour),
                     printable_name(abridged(result.name + std::string(note))));
  };
  switch (result.status) {
    case Status::pass: return line(options_.launches ? "pass" : "ok  ", Colour::green, "");
    case Status::fail: return line("FAIL", Colour::red, "");
    case Status::invalid: return line("INVALID", Colour::red, "");
    case Status::unsupported: return line("UNSUPPORTED", Colour::red, "");
    case Status::skip: break;
  }
  return line("skip", Colour::yellow, ": " + result.skip_reason);
}

std::string ConsoleReporter::details(const Result& result) const {
  std::string text;
  for (const Finding& problem : result.problems) {
    if (!is_diagnostic(problem))
      text += labelled(out_.coloured(name_of(problem.kind), Colour::red), abridged(problem.message));
  }
  for (const Finding& warning : result.warnings) {
    text += labelled(out_.coloured(formatted("warning ({})", name_of(warning.kind)), Colour::yellow),
                     abridged(warning.message));
  }
  if (!result.output.empty()) text += labelled("output", "\n" + result.output);
  if (result.status == Status::fail) {
    std::vector<std::string> command = options_.command;
    if (result.seed && std::count(command.begin(), command.end(), "--seed") == 0)
      command.insert(command.end(), {"--seed", std::to_string(*result.seed)});
    command.push_back(result.spec.starts_with('-') ? "./" + result.spec : result.spec);
    if (result.name.ends_with(']')) command.insert(command.end(), {"--filter", result.name});
    text += labelled("repeat", joined(command, " ", shell_quoted));
  }
  return text;
}

/// One mistake usually breaks every case of a sweep, so each message is printed only once.
void ConsoleReporter::write_diagnostics(const Result& result) {
  for (const Finding& problem : result.problems) {
    if (!is_diagnostic(problem) || !diagnostics_.insert(problem.message).second) continue;
    errors_.write(
        formatted("{} {}\n", errors_.coloured("error:", Colour::red), indented(printable(abridged(problem.message)))));
  }
}

/// A note often holds for every case, so each is printed only once.
void ConsoleReporter::write_notes() {
  if (!notes_.empty()) out_.write("\n");
  for (const auto& [note, cases] : notes_) {
    const std::string others = cases.size() > 1 ? formatted(" and {} more", cases.size() - 1) : "";
    out_.write(formatted("note ({}{}): {}\n", printable_name(cases.front()), others, indented(printable(note))));
  }
}

void ConsoleReporter::finish(std::size_t unfinished) {
  write_notes();
  if (const std::string table = timings_.text(); !table.empty()) out_.write("\n" + table);
  if (!best_table_.empty()) out_.write("\n" + best_table_);
  std::vector<std::string> parts;
  const auto add_part = [&](Status status, std::string_view word, Colour colour) {
    if (const std::size_t count = tally_.count(status))
      parts.push_back(out_.coloured(formatted("{} {}", count, word), colour));
  };
  add_part(Status::pass, options_.launches ? "passed" : "ok", Colour::green);
  add_part(Status::fail, "failed", Colour::red);
  add_part(Status::invalid, "invalid", Colour::red);
  add_part(Status::unsupported, "unsupported", Colour::red);
  add_part(Status::skip, "skipped", Colour::yellow);
  if (warnings_ != 0) parts.push_back(out_.coloured(counted(warnings_, "warning"), Colour::yellow));
  if (unfinished != 0)
    parts.push_back(out_.coloured(formatted("stopped with {} left", counted(unfinished, "case")), Colour::red));
  if (parts.empty()) parts.emplace_back("This shard has no case");
  out_.write(formatted("\n{}{}\n", joined(parts, ", "), options_.launches ? "" : " (nothing was launched)"));
}

}  // namespace cubin::report
