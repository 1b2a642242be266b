#include "emulator/access.hpp"

#include "support/error.hpp"

namespace cubin::emulator {
namespace {

template <std::size_t kSize>
using Size = std::integral_constant<std::size_t, kSize>;

/// Calls `visit(Size<size>())`, so that its copies are inlined.
template <typename Visit>
[[gnu::always_inline]] inline auto with_size(unsigned size, const Visit& visit) {
  switch (size) {
    case 1: return visit(Size<1>());
    case 2: return visit(Size<2>());
    case 4: return visit(Size<4>());
    case 8: return visit(Size<8>());
    case 16: return visit(Size<16>());
    default: return visit(Size<kMaxAccessBytes>());
  }
}

/// for_each_lane, with a loop that the compiler can unroll when all lanes take part.
template <typename Visit>
[[gnu::always_inline]] inline void for_lanes(Mask lanes, const Visit& visit) {
  if (lanes != kAllLanes) return for_each_lane(lanes, visit);
#pragma GCC unroll 32
  for (unsigned lane = 0; lane < kWarpSize; ++lane) visit(lane);
}

void gather_bytes(std::uint8_t* __restrict to, const std::uint8_t* from, const Part& part, unsigned size) {
  with_size(size, [&](auto bytes) {
    for_lanes(part.lanes, [&](unsigned lane) { std::memcpy(to + lane * bytes, from + part.offsets[lane], bytes); });
  });
}

/// Whether any of the lanes' bytes is not 0.
bool gather_any(const std::uint8_t* from, const VectorRegister& offsets, Mask lanes, unsigned size) {
  return with_size(size, [&](auto bytes) {
    std::uint64_t any = 0;
    for_lanes(lanes, [&](unsigned lane) {
      std::array<std::uint64_t, (bytes + 7) / 8> words{};
      std::memcpy(words.data(), from + offsets[lane], bytes);
      for (const std::uint64_t word : words) any |= word;
    });
    return any != 0;
  });
}

bool has_unset(const Part& part, unsigned size) {
  return gather_any(part.storage->unset() + part.base, part.offsets, part.lanes, size);
}

void scatter_bytes(Warp& warp, std::uint8_t* to, const std::uint8_t* from, const Part& part, unsigned size) {
  Transaction& transaction = warp.block().cluster().transaction;
  const bool is_buffered = part.region != nullptr && transaction.is_speculating();
  with_size(size, [&](auto bytes) {
    if (!is_buffered && warp.scheduler().is_ascending()) {
      for_lanes(part.lanes, [&](unsigned lane) { std::memcpy(to + part.offsets[lane], from + lane * bytes, bytes); });
      return;
    }
    warp.scheduler().order_lanes(part.lanes, [&](unsigned lane) {
      std::uint8_t* const place = to + part.offsets[lane];
      std::memcpy(is_buffered ? transaction.buffer(place, bytes) : place, from + lane * bytes, bytes);
    });
  });
}

Span span_in_region(const Part& part, unsigned size) {
  const Span span = span_of(part.offsets, part.lanes, size);
  return {part.base + span.begin, part.base + span.end};
}

/// Tells the transaction of an access to a region.
void note_global(Warp& warp, AccessKind kind, const Access& access, const Part& part) {
  Transaction& transaction = warp.block().cluster().transaction;
  const std::size_t region = warp.block().launch().module.memory().index_of(*part.region);
  // Observers must see flags change in order. Without them, a strong store can wait in the buffer.
  if (access.is_signal() && (kind != AccessKind::write || warp.block().is_observed())) transaction.stop_speculating();
  if (kind == AccessKind::read) {
    if (transaction.is_speculating()) transaction.note_read(region, span_in_region(part, access.size));
    return;
  }
  if (part.region->is_read_only() && warp.block().is_checked()) {
    transaction.stop_speculating();
    transaction.note_write(region, {0, part.region->size});  // Later tasks that read it unobserved must run again.
    part.region->set_read_only(false);
  }
  transaction.note_write(region, span_in_region(part, access.size));
}

bool is_read_only(const Part& part) { return part.region != nullptr && part.region->is_read_only(); }

bool may_have_unset(const Part& part) { return part.storage != nullptr && part.storage->has_had_unset(); }

/// A fault must name the thread that issued the copy, and not the one whose lane has the piece's number.
Part locate_pieces(Warp& warp, AccessKind kind, const Access& access, const Addresses& addresses, Mask pieces,
                   Mask issuers) {
  try {
    return locate(warp, kind, access, addresses, pieces);
  } catch (const Error&) {
    locate(warp, kind, access, Addresses::all(addresses[first_lane(pieces)]), issuers);
    throw;
  }
}

/// Locates the first of the lanes' parts, and announces the access to it.
[[gnu::always_inline]] inline Part begin_access(Warp& warp, AccessKind kind, const Access& access,
                                                const Addresses& addresses, Mask lanes, const std::uint8_t* values,
                                                const AsyncCopy* copy) {
  Part part = copy != nullptr && copy->issuers != 0 ? locate_pieces(warp, kind, access, addresses, lanes, copy->issuers)
                                                    : locate(warp, kind, access, addresses, lanes);
  if (part.space == Space::local || part.storage == nullptr) return part;
  if (kind != AccessKind::write && access.may_signal() && copy == nullptr) {
    const std::uint64_t start = part.region != nullptr ? part.region->address + part.base : with_rank(0, part.rank);
    for_each_lane(part.lanes, [&](unsigned lane) { warp.note_flag_read(lane, start + part.offsets[lane]); });
  }
  if (access.is_signal() && warp.block().program().reads_signals && warp.scheduler().preempts()) warp.preempt();
  if (part.region != nullptr) note_global(warp, kind, access, part);
  if (warp.block().is_observed() && !is_read_only(part)) {
    warp.block().notify(&Observer::on_access, AccessEvent{warp.actor(part.lanes), kind, access, part.region, part.base,
                                                          part.offsets, part.values, values, copy, part.rank});
  }
  return part;
}

void read_unset(Warp& warp, const Part& part, unsigned size, Payload& payload) {
  // The region's sources are not safe to read while an earlier task may add to them.
  if (part.region != nullptr) warp.block().cluster().transaction.stop_speculating();
  for_each_lane(part.lanes, [&](unsigned lane) {
    const std::span bits(part.storage->unset() + part.base + part.offsets[lane], size);
    const auto at = static_cast<unsigned>(std::find_if(bits.begin(), bits.end(), std::identity()) - bits.begin());
    if (at != size) payload.add_unset(lane, lane * size, bits, source_of_unset(warp, part, lane, at));
  });
}

void write_unset(Warp& warp, const Part& part, unsigned size, const Payload& payload) {
  static constexpr Payload::Buffer kAllSet{};
  const Mask unset = payload.unset_lanes & part.lanes;
  if (unset == 0 && (!may_have_unset(part) || !has_unset(part, size))) return;
  if (unset != 0 && part.region != nullptr) warp.block().cluster().transaction.stop_speculating();
  scatter_bytes(warp, part.storage->unset() + part.base, (unset != 0 ? payload.unset : kAllSet).data(), part, size);
  for_each_lane(unset, [&](unsigned lane) {
    part.storage->set_source(part.base + part.offsets[lane], size, payload.sources[lane]);
  });
}

}  // namespace

Addresses addresses_of(Warp& warp, const Step& step) {
  Addresses addresses;
  const VectorRegister* const base = warp.registers(step.address.base);
  const auto low = static_cast<std::uint32_t>(step.address.offset);
  const auto high = static_cast<std::uint32_t>(step.address.offset >> 32);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses.words[0][lane] = base[0][lane] + low;
  if (!step.address.is_wide) {
    addresses.words[1].fill(0);
    return addresses;
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    addresses.words[1][lane] = base[1][lane] + high + (addresses.words[0][lane] < low ? 1 : 0);
  return addresses;
}

Addresses pieces_from(std::uint64_t address) {
  Addresses addresses;
  for (unsigned piece = 0; piece < kWarpSize; ++piece)
    addresses.set(piece, address + std::uint64_t{piece} * kPieceBytes);
  return addresses;
}

void read_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, Payload& payload,
                const AsyncCopy* copy) {
  while (lanes != 0) {
    const Part part = begin_access(warp, AccessKind::read, access, addresses, lanes, nullptr, copy);
    gather_bytes(payload.values.data(), part.values, part, access.size);
    if (warp.unset() != nullptr && may_have_unset(part) && has_unset(part, access.size))
      read_unset(warp, part, access.size, payload);
    lanes &= ~part.lanes;
  }
}

void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const Payload& payload,
                 const AsyncCopy* copy) {
  while (lanes != 0) {
    const Part part = begin_access(warp, AccessKind::write, access, addresses, lanes, payload.values.data(), copy);
    if (part.region != nullptr) warp.block().cluster().round.wrote_global = true;
    scatter_bytes(warp, part.values, payload.values.data(), part, access.size);
    if (warp.unset() != nullptr) write_unset(warp, part, access.size, payload);
    lanes &= ~part.lanes;
  }
}

UnsetSource source_of_unset(Warp& warp, const Part& part, unsigned lane, unsigned at) {
  if (const UnsetSource source = part.storage->source_at(part.base + part.offsets[lane] + at)) return source;
  const void* const object = part.variable != nullptr ? static_cast<const void*>(part.variable) : part.region;
  return {warp.block().unset_site(UnsetSite::Kind::memory, warp.current_step(), object, [&] { return part.name(); }),
          static_cast<std::uint32_t>(part.offset_in_object(lane) + at)};
}

AtomicPart::AtomicPart(Warp& warp, const Access& access, const Addresses& addresses, Mask all_lanes,
                       const AsyncCopy* copy)
    : Part(begin_access(warp, AccessKind::atomic, access, addresses, all_lanes, nullptr, copy)),
      warp_(warp),
      access_(access),
      past_end_(bytes_past_end()) {}

void AtomicPart::finish(bool has_changed_memory) const {
  if (!has_changed_memory) return;
  warp_.note_atomic_change();
  if (region != nullptr) warp_.block().cluster().round.wrote_global = true;
  if (bytes_past_end() == past_end_) return;
  const Mask at_end = lanes & lanes_equal_to(offsets, static_cast<std::uint32_t>(end / 4 * 4));
  report_overrun(warp_, AccessKind::atomic, access_, *this, first_lane(at_end));
}

std::uint32_t AtomicPart::bytes_past_end() const {
  std::uint32_t bytes = 0;
  if (end % 4 != 0) std::memcpy(&bytes, values + end, 4 - end % 4);
  return bytes;
}

}  // namespace cubin::emulator
