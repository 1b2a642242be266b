// The common case of ld and st, for a whole warp at once: all lanes are within the step's Window, and no bit that they
// move is unset. Everything else, faults included, is left to access.hpp, which would do the same here, only slower.
//
// This is vector code, to be inlined into each version of a handler (support/vectorized.hpp).
#pragma once

#include "emulator/cluster.hpp"
#include "emulator/footprints.hpp"

namespace cubin::emulator {

/// An access of kSize bytes for each lane. Values lie lane after lane.
template <typename Target, unsigned kSize>
class DirectAccess {
 public:
  [[gnu::always_inline]] DirectAccess(Warp& warp, const Step& step, Mask lanes)
      : warp_(warp),
        block_(warp.block()),
        step_(step),
        window_(block_.window(step.immediate)),
        base_(warp.registers(step.address.base)),
        lanes_(lanes) {}

  /// False if the access is not of the common case, and has not happened. The other lanes get arbitrary values.
  [[gnu::always_inline]] bool load(std::uint8_t* values) const {
    if constexpr (kSize == 4) {
      if (has_rows<0>()) return load(rows<0>(), *window_.storage, values);
    }
    if (has_rows<kSize>()) {
      if (window_.region != nullptr) rows<kSize>().prefetch_beyond(window_.storage->values());
      return load(rows<kSize>(), *window_.storage, values);
    }
    Scattered<kSize> scattered;
    return find(scattered) && load(scattered, storage(), values);
  }

  /// As load(). The values must all be set.
  [[gnu::always_inline]] bool store(const std::uint8_t* values) const {
    if (!warp_.scheduler().is_ascending()) return false;
    if (has_rows<kSize>()) return store(rows<kSize>(), *window_.storage, values);
    Scattered<kSize> scattered;
    return find(scattered) && store(scattered, storage(), values);
  }

 private:
  [[nodiscard]] Transaction& transaction() const { return block_.cluster().transaction; }
  [[nodiscard]] Storage& storage() const {
    return window_.space == Space::local ? warp_.stacks.storage() : *window_.storage;
  }

  template <unsigned kStride>
  [[gnu::always_inline]] [[nodiscard]] bool has_rows() const {
    if (base_[0][1] - base_[0][0] != kStride || lanes_ != kAllLanes || window_.space == Space::local) return false;
    Octet distances{};
    Octet margins{};
    Octet strays{};
    for_each_octet([&](unsigned row) CUBIN_INLINED {
      const Octet distance = octet_of(base_[0], row) - window_.lowest;
      distances |= distance;
      margins |= window_.extent - distance;
      strays |= (octet_of(base_[0], row) - kOctetLanes * kStride) ^ base_[0][row * kOctetSize];
    });
    if (window_.has_upper_word)
      for_each_octet([&](unsigned row) { strays |= octet_of(base_[1], row) ^ window_.upper_word; });
    return are_within(distances, margins, strays);
  }

  template <unsigned kStride>
  [[nodiscard]] Rows<kSize, kStride> rows() const {
    return {base_[0], window_.first_offset - window_.lowest};
  }

  /// Each has the bits of all lanes. Windows are under 2 GiB, so a lane outside has a negative distance or margin.
  [[gnu::always_inline]] static bool are_within(const Octet& distances, const Octet& margins, const Octet& strays) {
    return is_zero(Target(), strays | (distances | margins) >> 31 | (distances & (kSize - 1)));
  }

  [[gnu::always_inline]] bool find(Scattered<kSize>& scattered) const {
    const Window window = window_;  // A copy cannot be what the loop stores to.
    const VectorRegister taking_part = predicate_of(lanes_);
    Octet distances{};
    Octet margins{};
    Octet strays{};
    for_each_octet([&](unsigned octet) CUBIN_INLINED {
      const Octet distance = (octet_of(base_[0], octet) - window.lowest) & octet_of(taking_part, octet);
      Octet offset = distance + window.first_offset;
      distances |= distance;
      margins |= window.extent - distance;
      if (window.has_upper_word)
        strays |= (octet_of(base_[1], octet) ^ window.upper_word) & octet_of(taking_part, octet);
      if (window.space == Space::local) {
        margins |= (octet_of(warp_.stacks.tops(), octet) - kSize - offset) & octet_of(taking_part, octet);
        offset += octet_of(warp_.stacks.bottoms(), octet);
      }
      octet_of(scattered.places, octet) = offset;
    });
    scattered.lanes = lanes_;
    return are_within(distances, margins, strays);
  }

  template <typename Footprint>
  [[gnu::always_inline]] bool load(const Footprint& footprint, const Storage& storage, std::uint8_t* values) const {
    if (window_.region != nullptr && transaction().is_speculating())
      transaction().note_read(window_.region_index, footprint.span());
    if (block_.is_checked()) {
      if (storage.has_had_unset() && !footprint.has_only_zeros(Target(), storage.unset())) return false;
      if (window_.region == nullptr || !window_.region->is_read_only()) announce(AccessKind::read, footprint, nullptr);
    }
    footprint.gather(Target(), storage.values(), values);
    return true;
  }

  template <typename Footprint>
  [[gnu::always_inline]] bool store(const Footprint& footprint, Storage& storage, const std::uint8_t* values) const {
    static constexpr std::array<std::uint8_t, kWarpSize * kSize> kAllSet{};
    if (window_.region != nullptr) {
      if (block_.is_checked() && window_.region->is_read_only()) return false;
      transaction().note_write(window_.region_index, footprint.span());
      block_.cluster().round.wrote_global = true;
    }
    announce(AccessKind::write, footprint, values);
    if (window_.region != nullptr && transaction().is_speculating()) {
      footprint.buffer(transaction(), storage.values(), values);
      if (storage.has_had_unset() && !footprint.has_only_zeros(Target(), storage.unset()))
        footprint.buffer(transaction(), storage.unset(), kAllSet.data());
    } else {
      footprint.scatter(storage.values(), values);
      if (storage.has_had_unset()) footprint.scatter(storage.unset(), kAllSet.data());
    }
    return true;
  }

  template <typename Footprint>
  [[gnu::always_inline]] void announce(AccessKind kind, const Footprint& footprint, const std::uint8_t* values) const {
    if (!block_.is_observed() || window_.space == Space::local) return;
    const std::uint32_t rank = window_.region != nullptr ? 0 : block_.info().rank;
    block_.notify(&Observer::on_access,
                  AccessEvent{warp_.actor(lanes_), kind, step_.access, window_.region, 0, footprint.offsets(),
                              window_.storage->values(), values, nullptr, rank, Footprint::kRowStride});
  }

  Warp& warp_;
  Block& block_;
  const Step& step_;
  const Window& window_;
  const VectorRegister* const base_;
  const Mask lanes_;
};

}  // namespace cubin::emulator
