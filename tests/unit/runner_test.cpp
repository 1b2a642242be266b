#include <doctest/doctest.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "check/check_plan.hpp"
#include "data/pattern.hpp"
#include "device/selection.hpp"
#include "plan/planner.hpp"
#include "spec/read_spec.hpp"
#include "support/error.hpp"
#include "worker/kernel_output.hpp"
#include "worker/supervisor.hpp"

namespace cubin::worker {
namespace {

std::vector<Result> supervised(std::size_t count, const std::function<Result(std::size_t, Watchdog&)>& work,
                               unsigned workers = 1) {
  std::vector<Result> results;
  supervise({.case_count = count,
             .device_count = workers,
             .work = [&](const Turn& turn) { return work(turn.index, turn.watchdog); },
             .on_wait = [](std::size_t /*index*/) {},
             .on_result = [&](std::size_t /*index*/, Result result) { results.push_back(std::move(result)); }},
            Interruption());
  return results;
}

/// The CPU device, but from its third run on, the first float that a kernel wrote is off by one unit in the last place.
class FlakyDevice final : public device::Device {
 public:
  [[nodiscard]] const device::Properties& properties() const override { return cpu_->properties(); }
  std::unique_ptr<device::Memory> allocate(const device::Allocation& wanted) override { return cpu_->allocate(wanted); }
  Bytes encode(const device::TensorMap& map, device::Address buffer) override { return cpu_->encode(map, buffer); }
  void upload(device::Address destination, ByteView source) override { cpu_->upload(destination, source); }
  void copy(device::Address to, device::Address from, std::uint64_t size) override { cpu_->copy(to, from, size); }
  void fill(device::Address to, ByteView pattern, std::uint64_t size) override { cpu_->fill(to, pattern, size); }
  std::span<std::uint8_t> staging() override { return cpu_->staging(); }
  std::unique_ptr<device::Stopwatch> stopwatch() override { return cpu_->stopwatch(); }
  void synchronize() override { cpu_->synchronize(); }

  std::unique_ptr<device::Texture> make_texture(const device::TextureDescription& description,
                                                ByteView texels) override {
    return cpu_->make_texture(description, texels);
  }

  std::unique_ptr<device::Module> load(const image::Image& image) override {
    ++runs_;
    return cpu_->load(image);
  }

  void download(std::span<std::uint8_t> destination, device::Address source) override {
    cpu_->download(destination, source);
    if (runs_ >= 3) destination[0] ^= 1;
  }

 private:
  std::unique_ptr<device::Device> cpu_ = device::open_device({"cpu"});
  int runs_ = 0;
};

Result run_flaky(const std::string& tolerance, const check::RunOptions& options) {
  const std::string text = R"({"module": "images/basic.ptx",
      "buffers": {"y": {"type": "f32", "shape": 32, "init": 1, "expect": 2, "tolerance": )" +
                           tolerance + R"(}},
      "launches": [{"kernel": "add_one", "grid": 1, "block": 32, "args": ["y", "y", {"i64": 32}]}]})";
  return supervised(1,
                    [&](std::size_t /*index*/, Watchdog& watchdog) {
                      const spec::Spec spec =
                          spec::read_spec(InputFile("cases/flaky.json", Bytes(text.begin(), text.end())));
                      check::DeviceSession session(std::make_unique<FlakyDevice>());
                      plan::ModuleCache modules;
                      Result result;
                      check::run_plan(plan::make_plan({spec, {}}, {session.device().properties()}, modules), options,
                                      session, watchdog, result);
                      return result;
                    })
      .at(0);
}

Result with_problem(FindingKind kind) {
  Result result;
  result.add_problem({kind, "message", "y", 3});
  return result;
}

std::string pattern_of(const std::vector<std::uint64_t>& shape, const std::function<bool(std::uint64_t)>& is_member) {
  numeric::Layout layout{"y", numeric::ElementType::f32, shape, 1};
  for (const std::uint64_t size : shape) layout.count *= size;
  // In interleaved parts, and from the end: a device's threads find them in no better order.
  std::array<data::ElementSet, 3> parts{};
  for (std::uint64_t index = layout.count; index-- > 0;) {
    if (is_member(index)) parts.at(index / 2 % parts.size()).add(data::axes_of(layout), {index});
  }
  data::ElementSet whole;
  for (const data::ElementSet& part : parts) whole.merge(part);
  return data::pattern_of(whole, layout);
}

TEST_CASE("a worker is kept after a mismatch, and replaced after a fault") {
  const std::vector<Result> results = supervised(3, [](std::size_t index, Watchdog& /*watchdog*/) {
    Result result = with_problem(index == 1 ? FindingKind::fault : FindingKind::mismatch);
    result.device = std::to_string(::getpid());
    return result;
  });
  CHECK(results.at(0).device != std::to_string(::getpid()));
  CHECK(results.at(0).device == results.at(1).device);
  CHECK(results.at(1).device != results.at(2).device);
  CHECK(results.at(2).problems.at(0).buffer == "y");
  CHECK(results.at(2).problems.at(0).count == 3);
}

TEST_CASE("a result crosses between processes with its NaNs, its bits and its bytes that are not UTF-8") {
  const std::string bytes("\xff\xc0\0z", 4);
  const Result result = supervised(1, [&](std::size_t /*index*/, Watchdog& /*watchdog*/) {
                          Result sent;
                          sent.warnings.push_back({FindingKind::vacuous, bytes, "y", ~std::uint64_t{0}});
                          sent.timings.push_back({.kernel = "k", .own = {0.1, HUGE_VAL, NAN}, .other = Figures{2}});
                          return sent;
                        }).at(0);
  CHECK(result.warnings.at(0).message == bytes);
  CHECK(result.warnings.at(0).count == ~std::uint64_t{0});
  const Timing& timing = result.timings.at(0);
  CHECK(timing.own.cold_us == 0.1);
  CHECK(std::isinf(timing.own.hot_us));
  CHECK(std::isnan(timing.own.noise));
  CHECK(timing.other.value().cold_us == 2);
  CHECK_FALSE(timing.baseline.has_value());
}

TEST_CASE("a hang or a crash costs one case, and keeps its output") {
  const std::vector<Result> results = supervised(3, [](std::size_t index, Watchdog& watchdog) {
    std::fprintf(stderr, "case %zu\n", index);
    watchdog.arm(index == 0 ? 0.05 : 60, with_problem(FindingKind::timeout));
    if (index == 0) ::sleep(60);
    if (index == 1) std::raise(SIGKILL);
    watchdog.disarm();
    return Result();
  });
  CHECK(results.at(0).has_problem(FindingKind::timeout));
  CHECK(results.at(1).has_problem(FindingKind::fault));
  CHECK(results.at(2).status == Status::pass);
  CHECK(joined(results, "|", [](const Result& result) { return result.output; }) == "case 0\n|case 1\n|case 2\n");
}

TEST_CASE("with several workers, a hang holds up no other case, and results keep their order") {
  const std::vector<Result> results = supervised(
      4,
      [](std::size_t index, Watchdog& watchdog) {
        watchdog.arm(index == 0 ? 0.3 : 60, with_problem(FindingKind::timeout));
        if (index == 0) ::sleep(60);
        Result result;
        result.name = std::to_string(index);
        return result;
      },
      2);
  CHECK(results.at(0).has_problem(FindingKind::timeout));
  CHECK(joined(results, "", [](const Result& result) { return result.name; }) == "123");
}

TEST_CASE("repeating finds a result that is only sometimes wrong, or only sometimes the same") {
  CHECK(run_flaky(R"("exact")", {.runs = 2}).status == Status::pass);
  CHECK(run_flaky(R"("exact")", {.runs = 5})
            .problems.at(0)
            .message.ends_with("this was run 3 of 5; those before it passed"));
  CHECK(run_flaky(R"({"ulp": 1})", {.runs = 5}).status == Status::pass);
  const Finding finding = run_flaky(R"({"ulp": 1})", {.runs = 5, .demands_same_bits = true}).problems.at(0);
  CHECK(finding.kind == FindingKind::nondeterministic);
  CHECK(finding.message.find("y[0] is 2.0000002, and was 2") != std::string::npos);
}

TEST_CASE("kernel output is capped, and assertions are folded and never dropped") {
  std::string text;
  for (int line = 0; line < 150; ++line) text += "hello\n";
  for (int thread = 0; thread < 32; ++thread)
    text += formatted("k.cu:3: void k(): block: [0,0,0], thread: [{},0,0] Assertion `x` failed.\n", thread);
  const std::string condensed = condense_kernel_output(text);
  CHECK(std::count(condensed.begin(), condensed.end(), '\n') == 102);
  CHECK(condensed.ends_with("thread: [0,0,0] Assertion `x` failed. (and 31 more threads)\n(and 50 more lines)\n"));
}

TEST_CASE("patterns of wrong elements are named") {
  CHECK(pattern_of({100}, [](auto i) { return i >= 96; }) == "the last 4");
  CHECK(pattern_of({100}, [](auto i) { return i == 0; }) == "the first");
  CHECK(pattern_of({128}, [](auto i) { return i % 32 == 31; }) == "one in every 32, from 31 to 127");
  CHECK(pattern_of({8, 10}, [](auto i) { return i / 10 == 5; }) == "exactly y[5, :]");
  CHECK(pattern_of({8, 10}, [](auto i) { return i % 10 >= 8; }) == "exactly y[:, 8:10]");
  CHECK(pattern_of({100}, [](auto i) { return i == 10 || i == 11 || i == 20; }) == "all within y[10:21]");
  CHECK(pattern_of({100}, [](auto i) { return i == 1 || i == 2 || i == 90; }).empty());
}

}  // namespace
}  // namespace cubin::worker
