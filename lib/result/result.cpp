#include "result/result.hpp"

#include <algorithm>
#include <array>

namespace cubin {

std::string_view name_of(Status status) {
  constexpr std::array kNames{"pass", "fail", "invalid", "unsupported", "skip"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::mismatch: return "mismatch";
    case FindingKind::unwritten: return "unwritten";
    case FindingKind::overrun: return "overrun";
    case FindingKind::modified: return "modified";
    case FindingKind::assertion: return "assert";
    case FindingKind::fault: return "fault";
    case FindingKind::timeout: return "timeout";
    case FindingKind::race: return "race";
    case FindingKind::deadlock: return "deadlock";
    case FindingKind::invalid: return "invalid";
    case FindingKind::unsupported: return "unsupported";
    case FindingKind::vacuous: return "vacuous";
    case FindingKind::skipped: return "skipped";
    case FindingKind::ambiguous: return "ambiguous";
    case FindingKind::nondeterministic: return "nondeterministic";
    case FindingKind::slower: return "slower";
    case FindingKind::baseline: return "baseline";
    case FindingKind::unset: return "unset";
    case FindingKind::volatile_use: return "volatile";
    case FindingKind::dependent: return "dependent";
    case FindingKind::stateful: return "stateful";
  }
  return "";
}

Finding finding_of(const Violation& violation) {
  using enum FindingKind;
  constexpr std::array kKinds{overrun, race, deadlock, unset, volatile_use};
  return {kKinds.at(static_cast<std::size_t>(violation.rule())), violation.what(), violation.buffer()};
}

void Result::add_problem(Finding problem) {
  status = Status::fail;
  if (problem.kind == FindingKind::invalid) status = Status::invalid;
  if (problem.kind == FindingKind::unsupported) status = Status::unsupported;
  problems.push_back(std::move(problem));
}

void Result::add_error(const Error& error) {
  if (const auto* const violation = dynamic_cast<const Violation*>(&error)) return add_problem(finding_of(*violation));
  switch (error.kind()) {
    case ErrorKind::invalid: return add_problem({FindingKind::invalid, error.what()});
    case ErrorKind::unsupported: return add_problem({FindingKind::unsupported, error.what()});
    case ErrorKind::fault: return add_problem({FindingKind::fault, error.what()});
  }
}

void Result::drop(const FindingKinds& kinds) {
  const auto is_dropped = [&](const Finding& finding) { return kinds.contains(finding.kind); };
  std::erase_if(warnings, is_dropped);
  if (std::erase_if(problems, is_dropped) != 0 && problems.empty()) status = Status::pass;
}

bool Result::has_problem(FindingKind kind) const {
  return std::any_of(problems.begin(), problems.end(), [kind](const Finding& problem) { return problem.kind == kind; });
}

}  // namespace cubin
