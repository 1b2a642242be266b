// The data owner on the CPU device. Uploads stand in for the kernels under test.
#include "check/data_owner.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "device/selection.hpp"
#include "device/transfer.hpp"
#include "plan/planner.hpp"
#include "spec/read_spec.hpp"

namespace cubin::check {
namespace {

enum class Side : std::uint8_t { host, device };

class OwnedCase {
 public:
  explicit OwnedCase(const std::string& keys) {
    const std::string text = R"({"module": "images/basic.ptx", "launches": [], )" + keys + "}";
    const spec::Spec spec = spec::read_spec(InputFile("cases/owner.json", Bytes(text.begin(), text.end())));
    plan::ModuleCache modules;
    plan_ = plan::make_plan({spec, {}}, {session_.device().properties()}, modules);
    ::setenv("CUBIN_TOOL_DATA", "device", 1);
    program_ = device_data::make_program(plan_, session_.data_kernels());
    ::unsetenv("CUBIN_TOOL_DATA");
  }

  [[nodiscard]] const plan::Plan& plan() const { return plan_; }

  DataOwner fill(Side side, unsigned execution = 0) {
    return {plan_, execution, session_, {}, side == Side::device ? program_ : no_program_};
  }

  Bytes read(const DataOwner& data, std::size_t buffer) {
    return device::download(session_.device(), data.placement().buffers[buffer].address,
                            plan_.buffers[buffer].layout.size_in_bytes());
  }

  void write(const DataOwner& data, std::size_t buffer, const Bytes& bytes) {
    session_.device().upload(data.placement().buffers[buffer].address, bytes);
  }

 private:
  DeviceSession session_{device::open_device({"cpu"})};
  plan::Plan plan_;
  std::optional<device_data::Program> program_;
  std::optional<device_data::Program> no_program_;
};

constexpr const char* kChainOfInits = R"("buffers": {
    "a": {"type": "u8", "shape": 4, "init": "2 * b[i]"},
    "b": {"type": "u8", "shape": 4, "init": "i"},
    "y": {"type": "u8", "shape": 4, "expect": "a[i] + 1"}})";

TEST_CASE("the plan orders each array after its inputs") {
  const OwnedCase owned(kChainOfInits);
  CHECK(joined(owned.plan().arrays, " ", [](const plan::Array& array) {
          const char* const role = array.role == plan::Array::Role::initial ? "initial" : "expected";
          return formatted("{}{}({})", role, array.buffer, joined(array.inputs, ","));
        }) == "initial1() initial0(1) expected2(0)");
}

TEST_CASE("host and device fill and judge alike, also after a move to the host") {
  OwnedCase owned(kChainOfInits);
  for (const Side side : {Side::host, Side::device}) {
    DataOwner data = owned.fill(side);
    CHECK(owned.read(data, 0) == Bytes{0, 2, 4, 6});
    owned.write(data, 2, {1, 3, 5, 8});
    const Verdict verdict = data.judge();
    CHECK(verdict.host_reason.empty() == (side == Side::device));
    CHECK(verdict.problems.at(0).message == "1 of 4 elements of y is wrong: the last\ny[3] is 8, expected 7");

    CHECK(data.move_to_host("asked").result(2)[3] == 8);
    CHECK(data.host_reason() == (side == Side::device ? "asked" : "the case has no data kernels"));
    CHECK(data.judge().problems.at(0).message == verdict.problems.at(0).message);
  }
}

TEST_CASE("the host takes over while filling, and the owner records why") {
  OwnedCase owned(R"("buffers": {"x": {"type": "u8", "shape": 4, "init": "(i + 1 << 70) >> 70"}})");
  const DataOwner data = owned.fill(Side::device);
  CHECK(data.host_reason() == "an expression has an error, or needs more than 64 bits");
  CHECK(owned.read(data, 0) == Bytes{1, 2, 3, 4});
}

TEST_CASE("the host takes over while judging, and keeps the results") {
  OwnedCase owned(R"("buffers": {"y": {"type": "u8", "shape": 1}}, "assert": ["(final.y[0] << 70) >> 70 == 5"])");
  DataOwner data = owned.fill(Side::device);
  CHECK(data.host_reason().empty());
  owned.write(data, 0, {5});
  const Verdict verdict = data.judge();
  CHECK(verdict.is_clean());
  CHECK_FALSE(verdict.host_reason.empty());
}

TEST_CASE("an element is unwritten only if it keeps its poison in every execution, on whichever side each is") {
  OwnedCase owned(R"("buffers": {"y": {"type": "u8", "shape": 4, "expect": 1}})");
  for (const Side first_side : {Side::host, Side::device}) {
    for (const Side second_side : {Side::host, Side::device}) {
      DataOwner first = owned.fill(first_side, 0);
      DataOwner second = owned.fill(second_side, 1);
      owned.write(first, 0, {1});
      owned.write(second, 0, {1, 1, 1});
      CHECK(first.judge().problems.at(0).count == 3);

      UnwrittenMasks masks;
      first.narrow(masks);
      second.narrow(masks);
      const Verdict verdict = first.judge(masks);
      CHECK(verdict.problems.back().message == "1 of 4 elements of y was never written: the last\ny[3]");
      CHECK(verdict.host_reason.empty() == (first_side == Side::device));
    }
  }
}

}  // namespace
}  // namespace cubin::check
