#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>

#include "data/element_set.hpp"
#include "runner/kernel_output.hpp"
#include "runner/supervisor.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace cubin::runner {
namespace {

std::vector<Result> supervised(std::size_t count, const std::function<Result(std::size_t, Watchdog&)>& work) {
  std::vector<Result> results;
  supervise(count, work, [&](std::size_t /*index*/, Result result) { results.push_back(std::move(result)); });
  return results;
}

Result with_problem(FindingKind kind) {
  Result result;
  result.add_problem({kind, "message", "y", 3});
  return result;
}

std::string pattern_of(const std::vector<std::uint64_t>& shape, const std::function<bool(std::uint64_t)>& is_member) {
  numeric::Layout layout{"y", numeric::ElementType::f32, shape, 1};
  for (const std::uint64_t size : shape) layout.count *= size;
  data::ElementSet set(layout);
  for (std::uint64_t index = 0; index < layout.count; ++index) {
    if (is_member(index)) set.add(index);
  }
  return set.pattern();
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

TEST_CASE("parallel work reports the earliest error, whichever thread is first") {
  const auto work = [](std::uint64_t begin, std::uint64_t /*end*/) {
    if (begin == 30) ::usleep(20'000);
    if (begin >= 30) refuse("at {}", begin);
  };
  CHECK_THROWS_WITH(parallel_for(1000, 10, work), "at 30");
}

}  // namespace
}  // namespace cubin::runner
