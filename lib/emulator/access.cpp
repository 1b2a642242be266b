#include "emulator/access.hpp"

#include "support/error.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

/// Turns one lane's address after another into a host pointer. Lanes mostly access the same region or shared variable,
/// so the last one is tried first.
template <AccessKind kKind>
class Locator {
 public:
  Locator(Warp& warp, const Access& access)
      : warp_(warp), block_(warp.block()), transaction_(block_.cluster().transaction), access_(access) {}

  /// For a speculative write to global memory, the pointer is into the transaction's buffer.
  [[gnu::always_inline]] std::uint8_t* locate(unsigned lane, std::uint64_t address) {
    const Space space = access_.space_at(address);
    if (space == Space::local) return in_local(lane, address);
    if (space == Space::shared) address = static_cast<std::uint32_t>(address);
    if (kKind != AccessKind::write && access_.may_signal()) warp_.note_flag_read(lane, address);
    return space == Space::shared ? in_shared(lane, static_cast<std::uint32_t>(address)) : in_global(lane, address);
  }

 private:
  [[nodiscard]] bool is_aligned(std::uint64_t address) const { return (address & (access_.size - 1U)) == 0; }

  [[gnu::always_inline]] std::uint8_t* in_global(unsigned lane, std::uint64_t address) {
    if (region_ == nullptr || !region_->holds(address, access_.size) || !is_aligned(address)) [[unlikely]] {
      if (address - kParameterBase < kLowWindowSize) return in_parameters(lane, address - kParameterBase);
      find_region(lane, address);
    }
    const Span span{address - region_->address, address - region_->address + access_.size};
    std::uint8_t* const pointer = region_->data + span.begin;
    if constexpr (kKind == AccessKind::write) return transaction_.place_write(region_index_, span, pointer);
    if constexpr (kKind == AccessKind::atomic) transaction_.note_direct_write(region_index_, span);
    if constexpr (kKind == AccessKind::read) transaction_.note_read(region_index_, span);
    return pointer;
  }

  void find_region(unsigned lane, std::uint64_t address) {
    const Memory& memory = block_.launch().module.memory();
    region_ = memory.region_near(address);
    if (region_ == nullptr)
      warp_.fault(lane, formatted("{} at address {:#x}, which is near no buffer", action(), address));
    const auto offset = static_cast<std::int64_t>(address - region_->address);
    if (!region_->holds(address, access_.size) || !is_aligned(address)) {
      const std::int64_t element = region_->element_size;
      const bool names_element = element != 0 && offset % element == 0;
      fail(lane, offset, region_->size,
           names_element ? formatted("{0} ({0}[{1}])", region_->name, offset / element) : variable_name(region_->name),
           element != 0 ? region_->name : "");
    }
    if (region_->is_constant && (kKind != AccessKind::read || access_.space == Space::global)) {
      warp_.fault(lane,
                  formatted("{} of {} as global memory, but it is constant", action(), variable_name(region_->name)));
    }
    region_index_ = static_cast<std::size_t>(region_ - memory.regions().data());
    if (kKind == AccessKind::write) block_.cluster().round.wrote_global = true;
    if (kKind == AccessKind::atomic || (kKind == AccessKind::read && access_.is_strong))
      transaction_.stop_speculating();
  }

  std::uint8_t* in_parameters(unsigned lane, std::uint64_t offset) {
    const Bytes& parameters = block_.launch().parameters;
    if (offset + access_.size > parameters.size() || !is_aligned(offset)) {
      fail(lane, static_cast<std::int64_t>(offset), parameters.size(), "the kernel's parameters");
    }
    if (kKind != AccessKind::read)
      warp_.fault(lane, formatted("{} of the kernel's parameters, which are constant", action()));
    return const_cast<std::uint8_t*>(&parameters[offset]);
  }

  [[gnu::always_inline]] std::uint8_t* in_local(unsigned lane, std::uint64_t address) {
    const std::uint64_t offset = address - kLocalBase;
    const std::uint32_t top = warp_.stacks.top(lane);
    if (offset > top || top - offset < access_.size || !is_aligned(address)) [[unlikely]] {
      fail(lane, static_cast<std::int64_t>(offset), top, "its local memory");
    }
    return warp_.stacks.data(lane) + offset;
  }

  [[gnu::always_inline]] std::uint8_t* in_shared(unsigned lane, std::uint32_t address) {
    if (variable_ == nullptr || !variable_->holds(address, access_.size) || !is_aligned(address)) [[unlikely]] {
      variable_ = &block_.info().shared_variable_near(address);
      if (!variable_->holds(address, access_.size) || !is_aligned(address))
        fail(lane, variable_->offset_of(address), variable_->size, name_of(*variable_));
    }
    return block_.shared_data() + variable_->offset + (address - variable_->address);
  }

  [[nodiscard]] std::string action() const { return describe_access(kKind, access_.size); }

  /// Reports a misaligned or out-of-bounds access at `offset` of an object of `size` bytes.
  [[noreturn]] void fail(unsigned lane, std::int64_t offset, std::uint64_t size, std::string_view what,
                         std::string buffer = {}) const {
    const std::string access = formatted("{} at offset {} of {}", action(), offset, what);
    if (!is_aligned(static_cast<std::uint64_t>(offset)))
      warp_.fault(lane, formatted("{}, which is misaligned", access));
    const std::string stray = formatted("{}, which has {}", access, counted(size, "byte"));
    const bool is_near = static_cast<std::uint64_t>(offset) + kOverrunRange < size + 2 * kOverrunRange;
    if (!is_near) warp_.fault(lane, stray);
    throw Violation(Violation::Rule::overrun, warp_.describe(lane, stray), std::move(buffer));
  }

  Warp& warp_;
  Block& block_;
  Transaction& transaction_;
  const Access access_;
  const Region* region_ = nullptr;
  std::size_t region_index_ = 0;
  const SharedVariable* variable_ = nullptr;
};

/// Calls `visit(lane, pointer)` for each lane, and then tells the observers.
template <AccessKind kKind, typename Visit>
[[gnu::always_inline]] inline void access_lanes(Warp& warp, const Access& access, const Addresses& addresses,
                                                Mask lanes, const std::uint8_t* values, const Visit& visit) {
  Locator<kKind> locator(warp, access);
  Mask done = 0;
  const auto notify = [&](Mask reported) {
    warp.block().notify(&Observer::on_access, AccessEvent{warp.actor(reported), kKind, access, addresses, values});
  };
  try {
    warp.scheduler().order_lanes(lanes, [&](unsigned lane) {
      visit(lane, locator.locate(lane, addresses[lane]));
      done |= bit_of(lane);
    });
  } catch (const Error&) {
    notify(done);  // A finding in an earlier lane comes before this lane's fault.
    throw;
  }
  if (warp.block().is_observed()) notify(lanes);
}

template <AccessKind kKind>
Pointers locate_all(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  Pointers pointers;
  access_lanes<kKind>(warp, access, addresses, lanes, nullptr,
                      [&](unsigned lane, std::uint8_t* place) { pointers[lane] = place; });
  return pointers;
}

}  // namespace

Addresses addresses_of(Warp& warp, const Step& step) {
  Addresses addresses;
  const VectorRegister* const base = warp.registers(step.address.base);
  const std::uint64_t offset = step.address.offset;
  if (step.address.is_wide) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = get_lane<std::uint64_t>(base, lane) + offset;
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = (*base)[lane] + static_cast<std::uint32_t>(offset);
  }
  return addresses;
}

Pointers locate_for_reading(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  return locate_all<AccessKind::read>(warp, access, addresses, lanes);
}

Pointers locate_for_atomic(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  return locate_all<AccessKind::atomic>(warp, access, addresses, lanes);
}

void note_change(Warp& warp, const Access& access, std::uint64_t address) {
  warp.note_atomic_change();
  if (access.space != Space::shared && space_of(address) == Space::global)
    warp.block().cluster().round.wrote_global = true;
}

void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const std::uint8_t* values) {
  const std::size_t size = access.size;
  access_lanes<AccessKind::write>(warp, access, addresses, lanes, values, [&](unsigned lane, std::uint8_t* place) {
    const std::uint8_t* const value = values + lane * size;
    if (size == 4) {  // The usual size, for which memcpy is then inlined.
      std::memcpy(place, value, 4);
    } else {
      std::memcpy(place, value, size);
    }
  });
}

const std::uint8_t* read_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address) {
  if (!warp.block().is_observed()) return Locator<AccessKind::read>(warp, access).locate(lane, address);
  Addresses addresses;
  addresses[lane] = address;
  return locate_for_reading(warp, access, addresses, bit_of(lane))[lane];
}

void write_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address, const void* value) {
  if (!warp.block().is_observed()) {
    std::memcpy(Locator<AccessKind::write>(warp, access).locate(lane, address), value, access.size);
    return;
  }
  Addresses addresses;
  addresses[lane] = address;
  std::array<std::uint8_t, kWarpSize * kMaxAccessBytes> values;
  std::memcpy(&values[lane * access.size], value, access.size);
  write_lanes(warp, access, addresses, bit_of(lane), values.data());
}

}  // namespace cubin::emulator
