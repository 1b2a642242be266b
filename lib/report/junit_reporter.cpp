#include "report/junit_reporter.hpp"

#include <filesystem>

#include "report/terminal.hpp"
#include "support/format.hpp"

namespace cubin::report {
namespace {

std::string escaped(std::string_view raw, bool is_attribute) {
  std::string result;
  for (const char c : printable(raw)) {
    const bool is_markup = std::string_view(is_attribute ? "&<>\"\n\t" : "&<>").find(c) != std::string_view::npos;
    result += is_markup ? formatted("&#{};", static_cast<int>(c)) : std::string(1, c);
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
  const std::string stem = std::filesystem::path(result.spec).replace_extension();
  suites_.back().text += formatted("    <testcase name=\"{}\" classname=\"{}\" file=\"{}\" time=\"{:.3f}\"{}\n",
                                   attribute(result.name), attribute(stem), attribute(result.spec), result.seconds,
                                   body.empty() ? "/>" : formatted(">\n{}    </testcase>", body));
}

void JunitReporter::finish(std::size_t unfinished) {
  if (unfinished != 0) {  // Without this error, a run that hung and was stopped would look as if it had passed.
    Result rest;
    rest.name = "the remaining cases";
    rest.spec = all_.name;
    rest.add_problem(
        {FindingKind::unsupported, formatted("the run was stopped with {} left", counted(unfinished, "case"))});
    add(rest);
  }
  file_.write(formatted("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", all_.attributes()));
  for (const Group& suite : suites_)
    file_.write(formatted("  <testsuite {}>\n{}  </testsuite>\n", suite.attributes(), suite.text));
  file_.write("</testsuites>\n");
  file_.commit();
}

}  // namespace cubin::report
