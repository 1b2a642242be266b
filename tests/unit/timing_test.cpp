#include <doctest/doctest.h>

#include "report/baseline.hpp"
#include "report/timing_table.hpp"
#include "support/format.hpp"
#include "timing/samples.hpp"

namespace cubin::report {
namespace {

Result judged(const std::vector<Timing>& timings) {
  const std::string_view text = R"({"version": 1, "later": 0, "cases": [{"name": "a", "spec": "./a.json", "timings": [
      {"kernel": "k", "cold_us": 100, "hot_us": 50, "noise": 0.01},
      {"kernel": "k", "cold_us": 10, "hot_us": 5, "noise": 0.2}]}]})";
  Result result;
  result.name = "a";
  result.spec = "a.json";
  result.timings = timings;
  Baseline(InputFile("base.json", Bytes(text.begin(), text.end())), 0.05).judge(result);
  return result;
}

TEST_CASE("slower means by more than the threshold, and more than the noise of either run") {
  CHECK(judged({{"k", {104, 52, 0}}, {"k", {11.9, 5, 0}}}).status == Status::pass);
  CHECK(judged({{"k", {108, 50, 0.1}}}).status == Status::pass);
  CHECK(judged({{"k", {100, 53, 0}}}).problems.at(0).message ==
        "k takes 53.00 us hot, and took 50.00: 6.0% more, where 5.0% is allowed");
  CHECK(judged({{"k", {1, 1, 0}}, {"k", {13, 5, 0}}}).problems.size() == 1);
  CHECK(judged({{"new", {1, 1, 0}}}).warnings.at(0).message == "base.json has no timing of new for this case");
}

TEST_CASE("a renamed kernel is held against the one whose place it took") {
  CHECK(judged({{"k<2>", {100, 50, 0}}, {"k<2>", {10, 5, 0}}}).warnings.empty());
  CHECK(judged({{"k<2>", {200, 50, 0}}, {"k<2>", {10, 5, 0}}}).has_problem(FindingKind::slower));
  CHECK(judged({{"k", {100, 50, 0}}, {"k<2>", {20, 5, 0}}}).has_problem(FindingKind::slower));
  CHECK(judged({{"added", {200, 50, 0}}, {"k", {100, 50, 0}}}).status == Status::pass);
}

TEST_CASE("outliers move neither the median nor the noise, and spread calls for more samples") {
  timing::Samples steady;
  timing::Samples scattered;
  for (int index = 0; index < 40; ++index) {
    steady.add(index % 10 == 0 ? 50 : 1);
    scattered.add(1 + index % 2 * 0.2);
  }
  CHECK(steady.median() == 1);
  CHECK(steady.is_settled());
  CHECK(scattered.noise() == doctest::Approx(0.2 / 1.349 / 1.1));
  CHECK_FALSE(scattered.is_settled());
}

TEST_CASE("the table of timings has only the columns that there are figures for") {
  Result result;
  result.name = "a[n=1]";
  result.timings.push_back({.kernel = "k", .own = {200, 50, 0.004}, .bytes = 1e8, .peak_bandwidth = 2e12});
  TimingTable table;
  table.add(result);
  CHECK(table.text() ==
        "Case    Kernel  Cold us  Hot us  Noise  GB/s  Of peak\n"
        "a[n=1]  k           200   50.00   0.4%   500      25%\n");
}

}  // namespace
}  // namespace cubin::report
