#include "worker/worker.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/interruption.hpp"
#include "support/shared_memo.hpp"

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(nlohmann::json& encoded, const std::optional<Value>& value) {
    if (value) encoded = *value;
  }
  static void from_json(const nlohmann::json& encoded, std::optional<Value>& value) {
    if (!encoded.is_null()) encoded.get_to(value.emplace());
  }
};

namespace cubin {
inline namespace {  // Private to this file, but nlohmann's argument-dependent lookup still finds it.

template <typename... Fields>
void read_fields(const nlohmann::json& json, Fields&... fields) {
  std::size_t index = 0;
  (json.at(index++).get_to(fields), ...);
}

// Encodes a struct as an array of its fields. If a field is missing from the list, the binding does not compile.
#define CUBIN_ENCODE_FIELDS(Type, ...)                                                                        \
  void to_json(nlohmann::json& json, const Type& value) {                                                     \
    const auto& [__VA_ARGS__] = value;                                                                        \
    json = nlohmann::json::array({__VA_ARGS__});                                                              \
  }                                                                                                           \
  void from_json(const nlohmann::json& json, Type& value) { /* NOLINT(bugprone-macro-parentheses): a type. */ \
    auto& [__VA_ARGS__] = value;                                                                              \
    read_fields(json, __VA_ARGS__);                                                                           \
  }

CUBIN_ENCODE_FIELDS(Finding, kind, message, buffer, count)
CUBIN_ENCODE_FIELDS(Figures, cold_us, hot_us, noise)
CUBIN_ENCODE_FIELDS(Timing, kernel, own, other, baseline, flops, bytes, peak_bandwidth)
CUBIN_ENCODE_FIELDS(Result, name, spec, device, device_name, filled_on_device, checked_on_device, status, problems,
                    warnings, skip_reason, output, seconds, timings, variables, notes, seed, resume_at)

}  // namespace
}  // namespace cubin

namespace cubin::worker {
inline namespace encoding {

CUBIN_ENCODE_FIELDS(Gpu, architecture, multiprocessors, max_shared_bytes)

}  // namespace encoding

namespace {

/// What a worker tells its supervisor. A value may follow, as CBOR, which unlike JSON text keeps NaN and strings that
/// are not UTF-8: after `announce` the GPU, after `arm` the result if the time runs out, and after `done` the result.
struct Message {
  enum class Kind : std::uint8_t { announce, arm, disarm, done };

  Kind kind = Kind::done;
  double seconds = 0;                               ///< For `arm`.
  Outcome::Kind outcome = Outcome::Kind::finished;  ///< For `done`.
  std::size_t value_bytes = 0;
};

void send(const Descriptor& channel, Message message, const nlohmann::json& value = {}) {
  Bytes bytes(sizeof message);
  if (!value.is_null()) nlohmann::json::to_cbor(value, bytes);
  message.value_bytes = bytes.size() - sizeof message;
  std::memcpy(bytes.data(), &message, sizeof message);
  channel.write(bytes);
}

/// Returns nullopt if the worker is gone. The value stays encoded, since that of an `arm` is seldom needed.
std::optional<Message> receive(const Descriptor& channel, Bytes& value) {
  Bytes header(sizeof(Message));
  if (channel.read(header) != header.size()) return std::nullopt;
  const auto message = read_at<Message>(header, 0, "a worker's message");
  value.resize(message.value_bytes);
  return channel.read(value) == value.size() ? std::optional(message) : std::nullopt;
}

template <typename Value>
Value decode(const Bytes& cbor) {
  return cbor.empty() ? Value() : nlohmann::json::from_cbor(cbor).get<Value>();
}

/// The worker's end of the watchdog. The supervisor keeps the time.
class RemoteWatchdog final : public Watchdog {
 public:
  RemoteWatchdog(const Descriptor& channel, const KernelOutput& output, std::optional<Result> unfinished)
      : channel_(channel), output_(output), unfinished_(std::move(unfinished)) {}

  void arm(double seconds, const Result& if_expired) override {
    is_armed_ = true;
    send(channel_, {Message::Kind::arm, seconds}, if_expired);
  }
  void disarm() override {
    if (std::exchange(is_armed_, false)) send(channel_, {Message::Kind::disarm});
  }
  std::string take_output() override { return output_.take(); }
  std::optional<Result> take_unfinished() override { return std::exchange(unfinished_, std::nullopt); }

 private:
  const Descriptor& channel_;
  const KernelOutput& output_;
  std::optional<Result> unfinished_;
  bool is_armed_ = false;
};

Outcome take_turn(const Work& work, const Turn& turn) try {
  Deadline::take_any_has_passed();
  Result result = work(turn);
  return {Deadline::take_any_has_passed() ? Outcome::Kind::out_of_time : Outcome::Kind::finished, std::move(result)};
} catch (const SharedMemo::Busy&) {
  return {Outcome::Kind::postponed};
} catch (const MustRunAlone&) {
  return {Outcome::Kind::must_run_alone};
}

/// The worker's main loop. It leaves by _exit: the destructors and exit handlers that it inherited are not its own.
[[noreturn]] void serve(const Role& role, const Work& work, const Descriptor& channel, const KernelOutput& output,
                        std::optional<Result> unfinished) noexcept {
  Interruption::ignore();  // A terminal signals the whole group, but this must not look like a crash.
  output.capture();
  RemoteWatchdog watchdog(channel, output, std::move(unfinished));
  const auto announce = [&](const Gpu& gpu) { send(channel, {Message::Kind::announce}, gpu); };
  for (Bytes request(sizeof(Assignment)); channel.read(request) == request.size();) {
    const auto start = std::chrono::steady_clock::now();
    Outcome outcome = take_turn(work, {read_at<Assignment>(request, 0, "an assignment"), role, watchdog, announce});
    watchdog.take_unfinished();  // It is not for the next case, even if this one never took it.
    outcome.result.output += output.take();
    outcome.result.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    send(channel, {.kind = Message::Kind::done, .outcome = outcome.kind}, outcome.result);
  }
  ::_exit(0);
}

/// A crash is the kernel's fault only if it happens during a launch.
Result crash_result(int status, bool was_launching) {
  std::string cause = formatted("exited with status {}", WEXITSTATUS(status));
  if (WIFSIGNALED(status))
    cause = formatted("was ended by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) cause += "; it may have run out of memory";
  Result result;
  result.add_problem(
      {was_launching ? FindingKind::fault : FindingKind::unsupported, "the process that ran this case " + cause});
  return result;
}

}  // namespace

Worker::Worker(const Role& role, const Work& work, std::span<const int> foreign, std::optional<Result> unfinished) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Shortage("cannot start a worker process: " + errno_text());
  channel_ = Descriptor(ends[0]);
  const Descriptor worker_end(ends[1]);
  const pid_t supervisor = ::getpid();
  std::fflush(nullptr);  // Or the worker would inherit the pending text, and print it again.
  pid_ = ::fork();
  if (pid_ < 0) throw Shortage("cannot start a worker process: " + errno_text());
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != supervisor) ::_exit(1);  // It died before the line above.
  for (const int descriptor : foreign) ::close(descriptor);
  serve(role, work, worker_end, output_, std::move(unfinished));
}

// If the worker has died meanwhile, take_message() finds that out.
void Worker::start(const Assignment& assignment) {
  ::send(channel_.number(), &assignment, sizeof assignment, MSG_NOSIGNAL);
}

double Worker::seconds_left() const {
  return deadline_ ? deadline_->seconds_left() : std::numeric_limits<double>::infinity();
}

std::optional<Outcome> Worker::take_message() {
  Bytes encoded;
  const std::optional<Message> message = receive(channel_, encoded);
  if (!message) {
    const bool was_launching = decode<Result>(if_expired_).has_problem(FindingKind::timeout);
    return finish({Outcome::Kind::crashed, crash_result(stop(), was_launching)});
  }
  if (message->kind == Message::Kind::done) {
    auto result = decode<Result>(encoded);
    if (result.has_problem(FindingKind::fault) || result.resume_at) stop();
    return finish({message->outcome, std::move(result)});
  }
  if (message->kind == Message::Kind::announce) {
    gpu_ = decode<Gpu>(encoded);
    return std::nullopt;
  }
  deadline_ = message->kind == Message::Kind::arm ? std::optional(Deadline(message->seconds)) : std::nullopt;
  if_expired_ = std::move(encoded);
  return std::nullopt;
}

std::optional<Outcome> Worker::check_deadline() {
  constexpr double kNoise = 0.02;
  if (!deadline_ || !deadline_->has_passed()) return std::nullopt;
  stop();
  auto result = decode<Result>(if_expired_);
  result.seconds += deadline_->allowance();
  return finish({Outcome::Kind::out_of_time, std::move(result), kNoise * deadline_->allowance()});
}

Outcome Worker::finish(Outcome outcome) {
  if (is_stopped()) outcome.result.output += output_.take();
  deadline_.reset();
  if_expired_.clear();
  return outcome;
}

/// Returns the wait status. A worker that was already dying keeps its own status, not that of the kill.
int Worker::stop() {
  int status = 0;
  if (pid_ <= 0) return status;
  ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

}  // namespace cubin::worker
