#include "capture/replayer.hpp"

#include <poll.h>

#include <cmath>

#include "capture/spec_text.hpp"
#include "data/array_file.hpp"
#include "runner/case_runner.hpp"
#include "spec/read_spec.hpp"

namespace cubin::capture {

Replayer::Replayer(std::filesystem::path directory, device::Selection device, double timeout,
                   const Interruption& interruption)
    : directory_(std::move(directory)), device_(std::move(device)), timeout_(timeout), interruption_(interruption) {}

Result Replayer::replay(const Draft& draft, Mode mode) {
  const auto in_place = [](const std::string& path, std::string_view /*extension*/) { return path; };
  write_file(spec_path(), spec_text(draft, "", in_place));
  if (!worker_ || worker_->is_stopped())
    worker_.emplace(
        worker::Role(), [this](const worker::Turn& turn) { return work(turn); }, std::span<const int>());
  worker_->start({static_cast<std::size_t>(mode)});
  Result result = await_result();
  if (result.resume_at && result.status == Status::pass)
    result.add_problem({FindingKind::fault, "it faulted or hung between guard pages"});
  return result;
}

std::optional<Bytes> Replayer::result_of(const Draft& draft, std::size_t buffer) {
  if (!passes(draft, Mode::dumped)) return std::nullopt;
  const data::Array array = data::read_npy(InputFile(directory_ / (draft.names()[buffer] + ".npy")));
  return Bytes(array.contents.bytes().begin(), array.contents.bytes().end());
}

/// In the worker, whose assignment's index is the mode.
Result Replayer::work(const worker::Turn& turn) const try {
  constexpr std::uint64_t kRepeats = 4;
  constexpr std::uint64_t kComparisons = 12;
  static runner::CaseRunner cases;
  const auto mode = static_cast<Mode>(turn.index);
  const InputFile file(spec_path());  // Its path is temporary, and so is kept out of messages.
  spec::Spec spec = spec::read_spec(InputFile("the spec", Bytes(file.bytes().begin(), file.bytes().end())));
  spec.timeout = expr::Formula::literal(timeout_, Location::whole("--timeout"));
  const spec::Case only = spec::cases_of(spec).front();
  if (mode == Mode::checked) return cases.check({spec, only}, {}, turn);
  check::RunOptions options{
      .demands_same_bits = mode == Mode::compared, .is_thorough = mode == Mode::thorough, .finds_races = false};
  if (mode == Mode::repeated) options.runs = kRepeats;
  if (mode == Mode::compared) options.runs = kComparisons;
  if (mode == Mode::dumped) options.dump_directory = directory_;
  return cases.run({spec, only}, device_, options, turn);
} catch (const Error& error) {
  Result result;
  result.add_error(error);
  return result;
}

Result Replayer::await_result() {
  constexpr double kLongestPoll = 3600;
  for (;;) {
    std::array<pollfd, 2> requests{{{worker_->descriptor(), POLLIN, 0}, {interruption_.descriptor(), POLLIN, 0}}};
    ::poll(requests.data(), requests.size(),
           static_cast<int>(std::ceil(1000 * std::min(worker_->seconds_left(), kLongestPoll))));
    if (interruption_.has_happened()) throw Interrupted();
    if (auto outcome = requests[0].revents != 0 ? worker_->take_message() : worker_->check_deadline())
      return std::move(outcome->result);
  }
}

}  // namespace cubin::capture
