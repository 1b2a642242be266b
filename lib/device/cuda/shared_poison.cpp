#include "device/cuda/shared_poison.hpp"

#include <array>
#include <utility>

#include "numeric/poison.hpp"

namespace cubin::device {
namespace {

// As PTX, it needs no NVRTC, and runs on every GPU.
constexpr std::string_view kFillPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.extern .shared .align 16 .b8 memory[];

.visible .entry poison_shared_memory(.param .u32 word) {
  .reg .u32 %word, %start, %size, %offset, %step, %address;
  .reg .pred %more;
  ld.param.u32 %word, [word];
  mov.u32 %start, memory;
  mov.u32 %size, %dynamic_smem_size;
  mov.u32 %offset, %tid.x;
  mov.u32 %step, %ntid.x;
  shl.b32 %offset, %offset, 4;
  shl.b32 %step, %step, 4;
next:
  add.u32 %address, %start, %offset;
  st.volatile.shared.v4.u32 [%address], {%word, %word, %word, %word};
  add.u32 %offset, %offset, %step;
  setp.lt.u32 %more, %offset, %size;
  @%more bra next;
  ret;
}
)";

/// Shared memory has no type, so each word is the same flavour of poison in every float type: NaN, huge and positive,
/// or huge and negative. They are not mixed, because a kernel may read only one unset slot.
std::uint32_t shared_word_of(unsigned poison) {
  if (poison == numeric::Poison::kZeros) return 0;
  if (poison == numeric::Poison::kOnes) return 1;
  constexpr std::array<std::uint32_t, 3> kFlavours{0x7fff7fff, 0x7b7b7b7b, 0xfbfbfbfb};
  return kFlavours.at(poison % kFlavours.size());
}

}  // namespace

void SharedPoison::fill(CUstream_st* stream) {
  if (!std::exchange(has_tried_loading_, true)) {
    try {
      const cubin::Kernel kernel = cubin::Module(kFillPtx.data(), kFillPtx.size()).kernel("poison_shared_memory");
      kernel.preload();
      kernel_ = kernel;
    } catch (const CudaError& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
    }
  }
  // A block takes all of a multiprocessor's shared memory. There are spare blocks, in case one ends before the last
  // has started.
  constexpr unsigned kThreads = 256;
  if (kernel_) {
    kernel_->launch({2 * gpu_.multiprocessors, kThreads, static_cast<unsigned>(gpu_.max_shared_bytes), stream},
                    shared_word_of(poison_));
  }
}

}  // namespace cubin::device
