// All that runs on several threads, for ThreadSanitizer above all.
#include <doctest/doctest.h>
#include <unistd.h>

#include "data/compare.hpp"
#include "device/selection.hpp"
#include "device/transfer.hpp"
#include "expr/binder.hpp"
#include "support/parallel.hpp"

namespace cubin {
namespace {

TEST_CASE("parallel work reports the earliest error, whichever thread is first") {
  const auto work = [](std::uint64_t begin, std::uint64_t /*end*/) {
    if (begin == 30) ::usleep(20'000);
    if (begin >= 30) refuse("at {}", begin);
  };
  CHECK_THROWS_WITH(parallel_for(1000, 10, work), "at 30");
}

TEST_CASE("threads fill and survey their pieces of one buffer") {
  constexpr std::uint64_t kCount = 3 * data::kCheapElementsPerPiece;
  const expr::Symbols symbols{{}, {{{"y", numeric::ElementType::i32, {kCount}, kCount}}}};
  const numeric::Layout& layout = symbols.buffers.front().layout;
  const std::array<expr::BufferView, 1> views{{{&layout}}};
  const auto filled = [&](const char* text) {
    const auto formula = expr::Formula::parse(text, Location::whole("test"));
    return data::fill(layout, expr::bind(formula, symbols, expr::Stage::filling, 0), {views, Deadline(60)});
  };
  const data::ElementSet changed = data::find_changes(layout, filled("i"), filled("i + (i % 1000 == 7)"));
  CHECK(changed.count == 197);
  CHECK(changed.step == 1000);
  CHECK(changed.first_few[3].index == 3007);
}

TEST_CASE("blocks that run on several threads act as if in order") {
  // Each block adds one to what the block before it wrote, after enough work that more threads are started.
  constexpr std::string_view kPtx = R"(.version 8.0
    .target sm_90
    .address_size 64
    .entry chain(.param .u64 y) {
      .reg .b32 %r<3>; .reg .b64 %d<2>; .reg .pred %p;
      mov.u32 %r2, 0;
      busy: add.u32 %r2, %r2, 1; setp.lt.u32 %p, %r2, 300; @%p bra busy;
      ld.param.u64 %d0, [y]; mov.u32 %r0, %ctaid.x; mad.wide.u32 %d1, %r0, 4, %d0;
      ld.global.u32 %r1, [%d1]; add.u32 %r1, %r1, 1; st.global.u32 [%d1+4], %r1;
    })";
  constexpr unsigned kBlocks = 2000;
  const auto device = device::open_device({"cpu"});
  device->monitor()->set_checks({.finds_races = false});  // Nothing in the kernel orders its blocks.
  const auto module = device->load(image::list_images(as_bytes(kPtx)).front());
  const auto memory = device->allocate({"y", 4 * (kBlocks + 1)});
  device::Address address = memory->address();
  device::upload(*device, address, InputFile("zeros", Bytes(4 * (kBlocks + 1))));
  std::array<void*, 1> arguments{&address};
  module->kernel("chain")->launch({kBlocks, 1}, arguments);
  CHECK(read_at<std::uint32_t>(device::download(*device, address + 4 * kBlocks, 4), 0, "the last") == kBlocks);
}

}  // namespace
}  // namespace cubin
