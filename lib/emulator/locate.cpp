#include "emulator/locate.hpp"

#include "support/format.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

constexpr std::uint64_t kWindowBytes = std::uint64_t{1} << 32;

class Locator {
 public:
  Locator(Warp& warp, AccessKind kind, const Access& access) : warp_(warp), kind_(kind), access_(access) {}

  [[gnu::always_inline]] void locate(const Addresses& addresses, Mask lanes, Part& part) const {
    const unsigned lane = first_lane(lanes);
    const std::uint64_t address = addresses[lane];
    part.space = access_.space_at(address);
    if (part.space == Space::shared) return in_shared(addresses, lanes, part);
    if (part.space == Space::local) return in_local(addresses, lanes, part);
    if (address - kParameterBase < kLowWindowSize) return in_parameters(addresses, lanes, part);
    in_region(addresses, lanes, part);
  }

  /// Reports a misaligned or out-of-bounds access at `offset` of the part's object, which has `size` bytes.
  [[noreturn]] void fail(const Part& part, unsigned lane, std::int64_t offset, std::uint64_t size) const {
    const std::int64_t element = part.region != nullptr ? part.region->element_size : 0;
    std::string access = formatted("{} at offset {} of {}", action(), offset, part.name());
    if (element != 0 && offset % element == 0) access += formatted(" ({}[{}])", part.name(), offset / element);
    const std::uint32_t start = part.variable != nullptr ? part.variable->address : 0;
    if ((start + offset) % access_.size != 0)
      warp_.fault(lane, formatted("{}, which is misaligned{}", access, advice_on_alignment(start, access_.size)));
    const std::string stray = formatted("{}, which has {}", access, counted(size, "byte"));
    const bool is_near = static_cast<std::uint64_t>(offset) + kOverrunRange < size + 2 * kOverrunRange;
    if (!is_near) warp_.fault(lane, stray);
    throw Violation(Violation::Rule::overrun, warp_.describe(lane, stray), element != 0 ? part.name() : "");
  }

 private:
  [[nodiscard]] std::string action() const { return formatted("{} {}", verb_of(kind_), counted(access_.size, "byte")); }

  [[nodiscard]] std::uint64_t reach(std::uint64_t size) const {
    const bool may_hold_bytes = kind_ == AccessKind::atomic || access_.may_guess;
    return may_hold_bytes && access_.size == 4 ? align_up(size, 4) : size;
  }

  /// The lanes that are aligned, and within the `size` bytes at `start`. Those must not cross a multiple of 4 GiB.
  /// The offsets count from `start`, plus `shift`.
  [[gnu::always_inline]] Mask lanes_within(const Addresses& addresses, std::uint64_t start, std::uint64_t size,
                                           std::uint32_t shift, VectorRegister& offsets) const {
    if (size < access_.size) return 0;
    const auto low = static_cast<std::uint32_t>(start);
    const auto high = static_cast<std::uint32_t>(start >> 32);
    const auto last = static_cast<std::uint32_t>(size - access_.size);
    const std::uint32_t high_bits = access_.space == Space::shared ? 0 : ~0U;
    const std::uint32_t odd_bits = access_.size - 1U;
    VectorRegister is_within;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint32_t offset = addresses.words[0][lane] - low;
      const std::uint32_t wrong_bits = ((addresses.words[1][lane] ^ high) & high_bits) | ((offset + shift) & odd_bits);
      is_within[lane] = (wrong_bits == 0 ? kAllLanes : 0) & (offset <= last ? kAllLanes : 0);
      offsets[lane] = offset + shift;
    }
    return mask_of(is_within);
  }

  [[gnu::always_inline]] void in_shared(const Addresses& addresses, Mask lanes, Part& part) const {
    const BlockInfo& info = warp_.block().info();
    const unsigned lane = first_lane(lanes);
    const std::uint32_t window = info.cluster_blocks != 1 ? with_rank(0, rank_in(addresses.words[0][lane])) : 0;
    const std::uint32_t address = addresses.words[0][lane] - window;
    const SharedVariable& variable = info.shared_variable_near(address);
    Block& owner = window == info.window() ? warp_.block() : owner_of(window + address, lane, variable);
    part.variable = &variable;
    part.rank = owner.info().rank;
    part.storage = &owner.shared();
    part.values = part.storage->values();
    part.end = variable.offset + variable.size;
    part.lanes = lanes & lanes_within(addresses, kSharedWindow + window + variable.address, reach(variable.size),
                                      variable.offset, part.offsets);
    if ((part.lanes & bit_of(lane)) == 0) fail(part, lane, variable.offset_of(address), variable.size);
  }

  /// For an address with a rank other than the running block's.
  [[nodiscard]] Block& owner_of(std::uint32_t address, unsigned lane, const SharedVariable& variable) const {
    const std::uint32_t rank = rank_in(address);
    const bool stays_in_block = access_.space == Space::shared && !access_.spans_cluster;
    if (stays_in_block && rank == 0) return warp_.block();  // Code may drop the rank, as wgmma's descriptors do.
    std::deque<Block>& blocks = warp_.block().cluster().blocks();
    if (rank >= blocks.size()) {
      warp_.fault(lane, formatted("{} at shared address {:#x}, in the block of rank {}, but the cluster has {}",
                                  action(), address, rank, counted(blocks.size(), "block")));
    }
    Block& owner = blocks[rank];
    if (!stays_in_block && !owner.is_finished()) return owner;
    warp_.fault(lane,
                formatted("{} at offset {} of {} of {}, {}", action(), variable.offset_of(with_rank(address, 0)),
                          name_of(variable), owner.info().block_name(owner.info().index),
                          stays_in_block ? "with an instruction that reaches only its own block; use .shared::cluster"
                                         : "which has exited; a block must wait until the others are done with its "
                                           "shared memory, as with a cluster barrier at its end"));
  }

  [[noreturn]] void fail_far_from_buffers(std::uint64_t address, unsigned lane) const {
    constexpr std::uint64_t kReachOfAnIndex = std::uint64_t{1} << 34;  // A 32-bit one, of floats.
    std::string message = formatted("{} at address {:#x}, which is near no buffer", action(), address);
    const Region* const nearest = warp_.block().launch().module.memory().region_near(address, kReachOfAnIndex);
    if (nearest != nullptr && !nearest->is_constant) {
      message +=
          formatted("\nit is at offset {} from {}, which has {}", static_cast<std::int64_t>(address - nearest->address),
                    nearest->name, counted(nearest->size, "byte"));
    }
    warp_.fault(lane, message);
  }

  void in_region(const Addresses& addresses, Mask lanes, Part& part) const {
    const unsigned lane = first_lane(lanes);
    const std::uint64_t address = addresses[lane];
    const Region* const region = warp_.block().launch().module.memory().region_near(address);
    if (region == nullptr) fail_far_from_buffers(address, lane);
    const std::uint64_t offset = address - region->address;
    part.region = region;
    part.storage = region->storage;
    part.base = offset < region->size ? offset / kWindowBytes * kWindowBytes : 0;
    part.values = part.storage->values() + part.base;
    part.end = region->size - part.base;
    part.lanes = lanes & lanes_within(addresses, region->address + part.base, std::min(reach(part.end), kWindowBytes),
                                      0, part.offsets);
    if ((part.lanes & bit_of(lane)) == 0) fail(part, lane, static_cast<std::int64_t>(offset), region->size);
    if (region->is_constant && (kind_ != AccessKind::read || access_.space == Space::global))
      warp_.fault(lane, formatted("{} of {} as global memory, but it is constant", action(), part.name()));
    if (const Heap* const heap = warp_.block().launch().module.heap();
        heap != nullptr && heap->address() == region->address)
      in_heap(*heap, part);
  }

  void in_heap(const Heap& heap, Part& part) const {
    warp_.block().cluster().transaction.stop_speculating();  // An earlier task may be allocating.
    for_each_lane(part.lanes, [&](unsigned lane) {
      if (heap.is_allocated(part.offsets[lane], access_.size)) return;
      warp_.fault(lane, formatted("{} at offset {} of the heap, which is freed or past the end of what malloc gave",
                                  action(), part.offsets[lane]));
    });
  }

  void in_parameters(const Addresses& addresses, Mask lanes, Part& part) const {
    const unsigned lane = first_lane(lanes);
    const Bytes& parameters = warp_.block().launch().parameters;
    part.values = const_cast<std::uint8_t*>(parameters.data());
    part.lanes = lanes & lanes_within(addresses, kParameterBase, parameters.size(), 0, part.offsets);
    if ((part.lanes & bit_of(lane)) == 0)
      fail(part, lane, static_cast<std::int64_t>(addresses[lane] - kParameterBase), parameters.size());
    if (kind_ != AccessKind::read)
      warp_.fault(lane, formatted("{} of the kernel's parameters, which are constant", action()));
  }

  void in_local(const Addresses& addresses, Mask lanes, Part& part) const {
    Stacks& stacks = warp_.stacks;
    part.storage = &stacks.storage();
    part.values = part.storage->values();
    const Mask within = lanes_within(addresses, kLocalBase, kLowWindowSize, 0, part.offsets);
    VectorRegister is_below_top;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      is_below_top[lane] = part.offsets[lane] + access_.size <= stacks.top(lane) ? kAllLanes : 0;
      part.offsets[lane] += stacks.bottom(lane);
    }
    part.lanes = lanes & within & mask_of(is_below_top);
    if (const unsigned lane = first_lane(lanes); (part.lanes & bit_of(lane)) == 0)
      fail(part, lane, static_cast<std::int64_t>(addresses[lane] - kLocalBase), stacks.top(lane));
  }

  Warp& warp_;
  const AccessKind kind_;
  const Access& access_;
};

}  // namespace

std::string advice_on_alignment(std::uint32_t start, unsigned needed) {
  if (start % needed == 0) return "";
  return formatted("; the variable itself is not aligned, so declare it with __align__({})", needed);
}

std::string Part::name() const {
  if (region != nullptr) return name_of(*region);
  if (variable != nullptr) return name_of(*variable);
  return space == Space::local ? "its local memory" : "the kernel's parameters";
}

std::uint64_t Part::offset_in_object(unsigned lane) const {
  if (space == Space::local) return offsets[lane] % (storage->size() / kWarpSize);
  return base + offsets[lane] - (variable != nullptr ? variable->offset : 0);
}

Part locate(Warp& warp, AccessKind kind, const Access& access, const Addresses& addresses, Mask lanes) {
  Part part;
  Locator(warp, kind, access).locate(addresses, lanes, part);
  return part;
}

void report_overrun(Warp& warp, AccessKind kind, const Access& access, const Part& part, unsigned lane) {
  Locator(warp, kind, access)
      .fail(part, lane, static_cast<std::int64_t>(part.offset_in_object(lane)),
            part.region != nullptr ? part.region->size : part.variable->size);
}

Mask stray_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  Mask strays = 0;
  while (lanes != 0) {
    try {
      lanes &= ~locate(warp, AccessKind::read, access, addresses, lanes).lanes;
    } catch (const Error&) {
      strays |= bit_of(first_lane(lanes));
      lanes &= lanes - 1;
    }
  }
  return strays;
}

}  // namespace cubin::emulator
