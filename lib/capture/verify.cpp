#include "capture/verify.hpp"

#include <cmath>
#include <set>

#include "capture/element_types.hpp"
#include "capture/reduce.hpp"

namespace cubin::capture {
namespace {

using Check = Buffer::Check;
using Kind = Verdict::Kind;
using Mode = Replayer::Mode;

/// Above this, replays take long enough that only the needed ones are made.
constexpr std::uint64_t kLargeBytes = std::uint64_t{256} << 20;
/// Below the 4% from which a tolerance counts as vacuous.
constexpr double kMaxTolerance = 0.02;

/// The first line of the first problem, or of the first with this buffer.
std::string first_problem(const Result& result, const std::string& buffer = "") {
  const auto found = std::ranges::find(result.problems, buffer, &Finding::buffer);
  const std::string& message = (found != result.problems.end() ? *found : result.problems.at(0)).message;
  return message.substr(0, message.find('\n'));
}

Verdict not_replayable(const Draft& draft, const Result& result, const std::string& buffer = "") {
  return {Kind::not_replayable, draft, first_problem(result, buffer)};
}

std::set<std::size_t> buffers_with_problems(const Draft& draft, const Result& result) {
  const std::vector<std::string> names = draft.names();
  std::set<std::size_t> buffers;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (std::ranges::count(result.problems, names[index], &Finding::buffer) != 0) buffers.insert(index);
  }
  return buffers;
}

bool only_differs(const Result& result) {
  return std::ranges::all_of(result.problems, [](const Finding& problem) {
    return !problem.buffer.empty() && (problem.kind == FindingKind::mismatch || problem.kind == FindingKind::modified);
  });
}

/// Checks the buffer a step more loosely.
void loosen(Draft& draft, std::size_t index) {
  constexpr double kStep = 8;
  Buffer& buffer = draft.buffers[index];
  const numeric::ElementType type = element_type_of(draft, index);
  if (!buffer.is_changed() || buffer.check == Check::any_order) {
    buffer.check = Check::none;
  } else if (is_float(type) && buffer.tolerance < kMaxTolerance) {
    buffer.check = Check::tolerance;
    buffer.tolerance =
        std::min(std::max(kStep * buffer.tolerance, std::ldexp(2, -fraction_width(type))), kMaxTolerance);
  } else {
    buffer.check = Check::any_order;
    buffer.tolerance = 0;
  }
}

std::string describe_checks(const Draft& draft) {
  const std::vector<std::string> names = draft.names();
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Buffer& buffer = draft.buffers[index];
    if (buffer.check == Check::tolerance)
      parts.push_back(formatted("{} has a tolerance of {:.1g}", names[index], buffer.tolerance));
    if (buffer.check == Check::any_order) parts.push_back(names[index] + " may be in any order");
    if (buffer.check == Check::none && buffer.start == Buffer::Start::before)
      parts.push_back(names[index] + " has no expectation");
  }
  return joined(parts, ", ");
}

class Verifier {
 public:
  Verifier(const Recorded& recorded, Replayer& replayer)
      : record_(recorded.record), drafts_(first_drafts(recorded)), replayer_(replayer) {}

  Verdict verify_results() {
    if (const std::optional<Draft> draft = try_large(drafts_.front())) return {Kind::exact, readable(*draft)};
    std::optional<std::string> reason;
    for (const Draft& draft : drafts_) {
      const Result result = replayer_.replay(draft, is_large(draft) ? Mode::once : Mode::repeated);
      if (result.status == Status::pass) return exact(draft);
      Verdict verdict = only_differs(result) ? loosen_until_it_passes(draft, result) : not_replayable(draft, result);
      if (verdict.kind == Kind::nondeterministic) return verdict;
      if (!reason) reason = std::move(verdict.details);
    }
    return {Kind::not_replayable, readable(drafts_.front()), *reason};
  }

  /// The launch faulted, or did not end.
  Verdict verify_failure() {
    const bool has_faulted = record_.outcome == record::Record::Outcome::faulted;
    const Draft draft = readable(drafts_.front());
    Result result = replayer_.replay(draft);
    if (has_faulted && result.status == Status::pass) result = replayer_.replay(draft, Mode::thorough);
    if (result.status != Status::pass && result.status != Status::fail) return not_replayable(draft, result);
    const std::string recorded = has_faulted ? record_.reason : "its end was not seen, so it has no expectation";
    const std::string replayed = result.status == Status::fail ? "the replay fails too: " + first_problem(result)
                                 : has_faulted ? "the replay does not fault, but --device cpu may find the cause"
                                               : "the replay ends";
    return {has_faulted ? Kind::faulted : Kind::unfinished, draft, formatted("{}; {}", recorded, replayed)};
  }

 private:
  static bool is_large(const Draft& draft) { return draft.total_bytes() > kLargeBytes; }

  /// One replay may show both that the draft is right and that its outputs need no initial contents.
  std::optional<Draft> try_large(Draft draft) {
    if (!is_large(draft)) return std::nullopt;
    bool has_output = false;
    for (Buffer& buffer : draft.buffers) {
      if (buffer.is_variable() || !is_changed_throughout(buffer)) continue;
      if (buffer.after == Contents() || !buffer.targets.empty()) continue;
      buffer.before = {};
      if (buffer.is_declared_float()) buffer.start = Buffer::Start::poison;
      has_output = true;
    }
    if (!has_output || !replayer_.passes(draft)) return std::nullopt;
    return reduce(std::move(draft), replayer_);
  }

  Verdict exact(const Draft& passing) {
    const Draft draft = readable(reduce(passing, replayer_));
    if (draft.has_outputs()) return {Kind::exact, draft, draft.has_fixed_addresses ? "at fixed addresses" : ""};
    return {Kind::not_replayable, draft, "no write of it was found, so an empty kernel would pass"};
  }

  /// With types, unless that changes what its replay does.
  Draft readable(const Draft& draft) {
    Draft typed = draft;
    typed.is_raw = false;
    const bool is_run = draft.has_outputs() && !is_large(draft);
    const Result result = replayer_.replay(typed, is_run ? Mode::once : Mode::checked);
    // As floats, -0 equals 0, and one NaN another.
    const bool hides_change = is_run && std::ranges::any_of(result.warnings, [](const Finding& warning) {
                                return warning.kind == FindingKind::vacuous;
                              });
    const bool is_worse = result.status != Status::pass && replayer_.passes(draft, is_run ? Mode::once : Mode::checked);
    return hides_change || is_worse ? draft : typed;
  }

  /// Adds the buffers in which replays differ from each other. A comparison ends at its first difference.
  void find_varying(Draft draft, std::set<std::size_t>& varying) {
    for (Buffer& buffer : draft.buffers) {
      if (!buffer.is_const) buffer.check = Check::none;
    }
    const Result result = replayer_.replay(draft, Mode::compared);
    if (result.has_problem(FindingKind::nondeterministic)) varying.merge(buffers_with_problems(draft, result));
  }

  /// Only a buffer that varies is loosened. One that differs only from the record shows that the replay is wrong.
  Verdict loosen_until_it_passes(Draft draft, Result result) {
    constexpr int kComparisons = 6;
    const Draft raw = draft;
    std::set<std::size_t> varying;
    draft.is_raw = false;
    for (; result.status != Status::pass; result = replayer_.replay(draft, Mode::repeated)) {
      if (!only_differs(result)) return not_replayable(draft, result);
      for (const std::size_t index : buffers_with_problems(draft, result)) {
        for (int tried = 0; !varying.contains(index) && tried < (varying.empty() ? 1 : kComparisons); ++tried)
          find_varying(raw, varying);
        if (!varying.contains(index) || draft.buffers[index].check == Check::none)
          return not_replayable(draft, result, draft.names()[index]);
        loosen(draft, index);
      }
    }
    // The few runs have not shown the worst.
    constexpr double kMargin = 4;
    for (Buffer& buffer : draft.buffers) buffer.tolerance = std::min(kMargin * buffer.tolerance, kMaxTolerance);
    return {Kind::nondeterministic, draft, describe_checks(draft)};
  }

  const record::Record& record_;
  std::vector<Draft> drafts_;
  Replayer& replayer_;
};

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array kNames{"exact", "nondeterministic", "faulted", "unfinished", "not replayable"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Verdict verify(const Recorded& recorded, Replayer& replayer) {
  Verifier verifier(recorded, replayer);
  return recorded.record.outcome == record::Record::Outcome::finished ? verifier.verify_results()
                                                                      : verifier.verify_failure();
}

}  // namespace cubin::capture
