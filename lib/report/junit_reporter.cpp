#include "report/junit_reporter.hpp"

#include <llvm/Support/ConvertUTF.h>

#include "report/terminal.hpp"
#include "support/format.hpp"

namespace cubin::report {
namespace {

using runner::Finding;
using runner::Result;
using runner::Status;

/// The length of the character that `text` starts with, or 0 if XML cannot hold it, even as a reference.
std::size_t legal_length(std::string_view text) {
  const auto* const start = reinterpret_cast<const llvm::UTF8*>(text.data());
  if (llvm::isLegalUTF8Sequence(start, start + text.size()) == 0) return 0;
  return text.starts_with("\xef\xbf\xbe") || text.starts_with("\xef\xbf\xbf") ? 0 : llvm::getNumBytesForUTF8(*start);
}

std::string escaped(std::string_view raw, bool is_attribute) {
  const std::string without_controls = printable(raw);
  std::string result;
  for (std::string_view rest = without_controls; !rest.empty();) {
    const char c = rest.front();
    const std::size_t length = legal_length(rest);
    if (length == 0) {
      result += "\xef\xbf\xbd";  // The replacement character.
    } else if (std::string_view(is_attribute ? "&<>\"\n\t" : "&<>").find(c) != std::string_view::npos) {
      result += formatted("&#{};", static_cast<int>(c));
    } else {
      result += rest.substr(0, length);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string attribute(std::string_view text) { return escaped(text, true); }

std::string listing(const std::vector<Finding>& findings) {
  return escaped(
      joined(findings, "\n",
             [](const Finding& finding) { return formatted("{}: {}", name_of(finding.kind), finding.message); }),
      false);
}

std::string body_of(const Result& result) {
  std::string text;
  if (result.status == Status::skip)
    text += formatted("      <skipped message=\"{}\"/>\n", attribute(result.skip_reason));
  if (!result.problems.empty()) {
    const Finding& first = result.problems.front();
    text += formatted("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                      result.status == Status::fail ? "failure" : "error", name_of(first.kind),
                      attribute(first.message.substr(0, first.message.find('\n'))), listing(result.problems));
  }
  if (!result.output.empty()) text += formatted("      <system-out>{}</system-out>\n", escaped(result.output, false));
  if (!result.warnings.empty()) text += formatted("      <system-err>{}</system-err>\n", listing(result.warnings));
  return text;
}

}  // namespace

std::string JunitReporter::Group::attributes() const {
  return formatted(R"(name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", attribute(name),
                   tally.total(), tally.count(Status::fail),
                   tally.count(Status::invalid) + tally.count(Status::unsupported), tally.count(Status::skip), seconds);
}

void JunitReporter::add(const Result& result) {
  if (suites_.empty() || suites_.back().name != result.spec) suites_.push_back({result.spec});
  for (Group* group : {&all_, &suites_.back()}) {
    group->tally.add(result.status);
    group->seconds += result.seconds;
  }
  const std::string body = body_of(result);
  // Jenkins takes what follows a class name's last dot for the class.
  const std::string_view stem = std::string_view(result.spec).substr(0, result.spec.rfind(".json"));
  suites_.back().text += formatted("    <testcase name=\"{}\" classname=\"{}\" file=\"{}\" time=\"{:.3f}\"{}\n",
                                   attribute(result.name), attribute(stem), attribute(result.spec), result.seconds,
                                   body.empty() ? "/>" : formatted(">\n{}    </testcase>", body));
}

void JunitReporter::finish(std::size_t unfinished) {
  if (unfinished != 0) {  // Or a run that hung until it was stopped would look green.
    Result rest;
    rest.name = "the remaining cases";
    rest.spec = all_.name;
    rest.add_problem(
        {runner::FindingKind::unsupported, formatted("the run was stopped with {} left", counted(unfinished, "case"))});
    add(rest);
  }
  file_.write(formatted("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", all_.attributes()));
  for (const Group& suite : suites_)
    file_.write(formatted("  <testsuite {}>\n{}  </testsuite>\n", suite.attributes(), suite.text));
  file_.write("</testsuites>\n");
  file_.commit();
}

}  // namespace cubin::report
