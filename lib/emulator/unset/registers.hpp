#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "emulator/lanes.hpp"
#include "emulator/unset/sources.hpp"
#include "support/zeroed_array.hpp"

namespace cubin::emulator {

/// Which bits of a warp's registers are unset. Nearly all that a kernel uses are set, so each register has a mask of
/// the lanes that have any unset bit, and the bits and sources of other lanes are neither read nor kept up.
class UnsetRegisters {
 public:
  explicit UnsetRegisters(RegisterIndex count) : masks_(count), bits_(count), sources_(count) {}

  /// False if no bit has been unset since reset().
  [[nodiscard]] bool has_had_unset() const { return has_had_unset_; }

  [[nodiscard]] Mask lanes(RegisterIndex reg) const { return masks_[reg].unset; }

  [[nodiscard]] Mask lanes(std::span<const RegisterIndex> registers) const {
    Mask any = 0;
    for (const RegisterIndex reg : registers) any |= lanes(reg);
    return any;
  }

  /// Empty if the register itself was never written.
  [[nodiscard]] UnsetSource source(RegisterIndex reg, unsigned lane) const {
    return (masks_[reg].detailed & bit_of(lane)) != 0 ? sources_[reg][lane] : UnsetSource();
  }

  /// Copies the sources of those of the lanes that have one, and returns which did.
  Mask copy_sources(RegisterIndex reg, Mask lanes, PerLane<UnsetSource>& sources) const {
    Mask copied = 0;
    for_each_lane(lanes & masks_[reg].unset & masks_[reg].detailed, [&](unsigned lane) {
      if (!sources_[reg][lane]) return;
      sources[lane] = sources_[reg][lane];
      copied |= bit_of(lane);
    });
    return copied;
  }

  void mark_written(std::span<const RegisterIndex> registers, Mask lanes) {
    for (const RegisterIndex reg : registers) masks_[reg].unset &= ~lanes;
  }

  void mark_never_written(RegisterIndex first, RegisterIndex count, Mask lanes) {
    has_had_unset_ = true;
    for (Masks& masks : std::span(masks_).subspan(first, count)) masks = {masks.unset | lanes, masks.detailed & ~lanes};
  }

  /// Each lane's unset bits. The reference is into plane(), so a handler's way of moving values can also move these.
  const VectorRegister& bits(RegisterIndex reg) {
    const auto [unset, detailed] = masks_[reg];
    const VectorRegister kept = predicate_of(unset & detailed);
    const VectorRegister whole = predicate_of(unset & ~detailed);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) bits_[reg][lane] = (bits_[reg][lane] & kept[lane]) | whole[lane];
    return bits_[reg];
  }

  /// The unset bits of all registers. Call bits() for a register first, and assign() after changing it.
  [[nodiscard]] VectorRegister* plane() const { return bits_.data(); }

  void assign(RegisterIndex reg, unsigned lane, std::uint32_t bits, const UnsetSource& source) {
    Masks& masks = masks_[reg];
    has_had_unset_ |= bits != 0;
    masks = {bits != 0 ? masks.unset | bit_of(lane) : masks.unset & ~bit_of(lane), masks.detailed | bit_of(lane)};
    bits_[reg][lane] = bits;
    sources_[reg][lane] = source;
  }

  void assign(RegisterIndex reg, Mask lanes, const VectorRegister& bits, const PerLane<UnsetSource>& sources) {
    if (lanes != kAllLanes)
      return for_each_lane(lanes, [&](unsigned lane) { assign(reg, lane, bits[lane], sources[lane]); });
    masks_[reg] = {~lanes_equal_to(bits, 0), kAllLanes};
    has_had_unset_ |= masks_[reg].unset != 0;
    bits_[reg] = bits;
    sources_[reg] = sources;
  }

  void copy(RegisterIndex to, RegisterIndex from, Mask lanes) {
    const auto [unset, detailed] = masks_[from];
    masks_[to] = {(masks_[to].unset & ~lanes) | (unset & lanes), (masks_[to].detailed & ~lanes) | (detailed & lanes)};
    for_each_lane(lanes & unset & detailed, [&](unsigned lane) {
      bits_[to][lane] = bits_[from][lane];
      sources_[to][lane] = sources_[from][lane];
    });
  }

  /// The `unassigned` registers were never written. The others count as set, since they are written before any read.
  void reset(std::span<const RegisterIndex> unassigned) {
    if (std::exchange(has_had_unset_, false)) std::fill(masks_.begin(), masks_.end(), Masks());
    for (const RegisterIndex reg : unassigned) mark_never_written(reg, 1, kAllLanes);
  }

 private:
  struct Masks {
    Mask unset = 0;
    Mask detailed = 0;  ///< Unset lanes that have their bits and source below. The others were never written.
  };

  bool has_had_unset_ = false;
  std::vector<Masks> masks_;
  ZeroedArray<VectorRegister> bits_;
  ZeroedArray<PerLane<UnsetSource>> sources_;
};

}  // namespace cubin::emulator
