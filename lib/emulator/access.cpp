#include "emulator/access.hpp"

#include "emulator/address_map.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"
#include "support/violation.hpp"

namespace cubin::emulator {
namespace {

enum class Use : std::uint8_t { read, write, update };

/// The variable's own name, without the function that it is declared in.
std::string plain_name(const std::string& symbol) {
  std::string name = image::demangle(symbol.substr(0, symbol.find("_$_"))).name;  // The compiler may split an array.
  const std::size_t end_of_function = name.rfind("::");
  return symbol.starts_with("_ZZ") && end_of_function != std::string::npos ? name.substr(end_of_function + 2) : name;
}

std::string name_of(const SharedWindow& window) {
  return window.name.empty() ? "the dynamic shared memory" : "the shared variable " + plain_name(window.name);
}

/// Finds the bytes for one lane after another. Lanes mostly go to the same place, so the last one is tried first.
template <Use kUse>
class Locator {
 public:
  Locator(Warp& warp, const Access& access) : warp_(warp), block_(warp.block()), access_(access) {}

  /// For a write, this is where the value is to be put, which need not be where it will end up.
  [[gnu::always_inline]] std::uint8_t* locate(unsigned lane, std::uint64_t address,
                                              const std::uint8_t* value = nullptr) {
    const Space space = access_.space == Space::generic ? space_of(address) : access_.space;
    std::uint8_t* pointer = nullptr;
    if (space == Space::shared) {
      address = static_cast<std::uint32_t>(address);
      pointer = in_shared(lane, static_cast<std::uint32_t>(address), value);
    } else {
      pointer = space == Space::local ? in_local(lane, address) : in_global(lane, address);
    }
    if ((access_.is_strong || access_.bypasses_cache) && space != Space::local) communicate(lane, address);
    return pointer;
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
    if constexpr (kUse == Use::write) return block_.transaction().place_write(region_index_, span, pointer);
    if constexpr (kUse == Use::update) block_.transaction().note_direct_write(region_index_, span);
    if constexpr (kUse == Use::read) block_.transaction().note_read(region_index_, span);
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
           names_element ? formatted("{0} ({0}[{1}])", region_->name, offset / element) : plain_name(region_->name),
           element != 0 ? region_->name : "");
    }
    if (region_->is_constant && (kUse != Use::read || access_.space == Space::global)) {
      warp_.fault(lane,
                  formatted("{} of {} as global memory, but it is constant", action(), plain_name(region_->name)));
    }
    region_index_ = static_cast<std::size_t>(region_ - memory.regions().data());
    if (kUse == Use::write) block_.note_global_write();
    if (kUse == Use::update || (kUse == Use::read && access_.is_strong)) block_.transaction().take_turn();
  }

  std::uint8_t* in_parameters(unsigned lane, std::uint64_t offset) {
    const Bytes& parameters = block_.launch().parameters;
    if (offset + access_.size > parameters.size() || !is_aligned(offset)) {
      fail(lane, static_cast<std::int64_t>(offset), parameters.size(), "the kernel's parameters");
    }
    if (kUse != Use::read) warp_.fault(lane, formatted("{} of the kernel's parameters, which are constant", action()));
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

  [[gnu::always_inline]] std::uint8_t* in_shared(unsigned lane, std::uint32_t address, const std::uint8_t* value) {
    if (window_ == nullptr || !window_->holds(address, access_.size) || !is_aligned(address)) [[unlikely]]
      find_window(lane, address);
    const std::uint32_t offset = window_->offset + (address - window_->address);
    if (block_.races() != nullptr) [[unlikely]]
      check_races(lane, offset, value);
    return block_.shared_data() + offset;
  }

  void find_window(unsigned lane, std::uint32_t address) {
    const auto offset_in = [address](const SharedWindow& window) {
      return std::int64_t{static_cast<std::int32_t>(address - window.address)};
    };
    const auto distance_to = [&](const SharedWindow& window) {
      return std::max(-offset_in(window), offset_in(window) + 1 - window.size);
    };
    const std::vector<SharedWindow>& windows = block_.shared_windows();
    window_ = &*std::min_element(windows.begin(), windows.end(),
                                 [&](const auto& a, const auto& b) { return distance_to(a) < distance_to(b); });
    if (!window_->holds(address, access_.size) || !is_aligned(address))
      fail(lane, offset_in(*window_), window_->size, name_of(*window_));
  }

  void check_races(unsigned lane, std::uint32_t offset, const std::uint8_t* value) {
    const RaceDetector::Visit visit{warp_.first_thread() + lane, warp_.current_step(), kUse != Use::read,
                                    access_.is_strong};
    const std::optional<RaceDetector::Visit> earlier = block_.races()->visit(visit, offset, access_.size, value);
    if (!earlier) return;
    const std::string what = formatted("{} at offset {} of {}", action(), offset - window_->offset, name_of(*window_));
    throw Violation(Violation::Rule::race,
                    formatted("{}\nwith no barrier since {} {} them\nat {}", warp_.describe(lane, what),
                              block_.thread_name(earlier->thread), earlier->is_write ? "wrote" : "read",
                              block_.program().describe(earlier->step)));
  }

  void communicate(unsigned lane, std::uint64_t address) {
    if (kUse != Use::write) warp_.note_flag_use(lane, address);
    RaceDetector* const races = block_.races();
    if (races == nullptr) return;
    if (kUse != Use::write) races->read_flag(warp_.first_thread() + lane, address);
    if (kUse != Use::read) races->write_flag(warp_.first_thread() + lane, address, access_.releases);
  }

  [[nodiscard]] std::string action() const {
    constexpr std::array kVerbs{"read", "wrote", "atomically changed"};
    return formatted("{} {}", kVerbs[static_cast<std::size_t>(kUse)], counted(access_.size, "byte"));
  }

  /// For an access at `offset` of something that has `size` bytes, which is misaligned or not within it.
  [[noreturn]] void fail(unsigned lane, std::int64_t offset, std::uint64_t size, std::string_view what,
                         std::string buffer = {}) const {
    const std::string access = formatted("{} at offset {} of {}", action(), offset, what);
    if (!is_aligned(static_cast<std::uint64_t>(offset)))
      warp_.fault(lane, formatted("{}, which is misaligned", access));
    const std::string stray = formatted("{}, which has {}", access, counted(size, "byte"));
    const bool is_near = static_cast<std::uint64_t>(offset) + kOverrunReach < size + 2 * kOverrunReach;
    if (!is_near) warp_.fault(lane, stray);
    throw Violation(Violation::Rule::overrun, warp_.describe(lane, stray), std::move(buffer));
  }

  Warp& warp_;
  Block& block_;
  const Access access_;
  const Region* region_ = nullptr;
  std::size_t region_index_ = 0;
  const SharedWindow* window_ = nullptr;
};

template <Use kUse>
Pointers locate_all(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  Pointers pointers;
  Locator<kUse> locator(warp, access);
  for_each_lane(lanes, [&](unsigned lane) { pointers[lane] = locator.locate(lane, addresses[lane]); });
  return pointers;
}

}  // namespace

Space space_of(std::uint64_t address) {
  if (address - kSharedWindow < kSharedWindowSize) return Space::shared;
  return address - kLocalBase < kLowWindowSize ? Space::local : Space::global;
}

Addresses addresses_of(Warp& warp, const AddressOperand& operand) {
  Addresses addresses;
  const Plane* const base = warp.planes(operand.base);
  const std::uint64_t offset = operand.offset;
  if (operand.is_wide) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = get_lane<std::uint64_t>(base, lane) + offset;
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = (*base)[lane] + static_cast<std::uint32_t>(offset);
  }
  return addresses;
}

Pointers locate_for_reading(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  return locate_all<Use::read>(warp, access, addresses, lanes);
}

Pointers locate_for_updating(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes) {
  return locate_all<Use::update>(warp, access, addresses, lanes);
}

void note_change(Warp& warp, const Access& access, std::uint64_t address) {
  warp.note_atomic_change();
  if (access.space != Space::shared && space_of(address) == Space::global) warp.block().note_global_write();
}

void write_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes, const std::uint8_t* values) {
  Locator<Use::write> locator(warp, access);
  const std::size_t size = access.size;
  for_each_lane(lanes, [&](unsigned lane) {
    const std::uint8_t* const value = values + lane * size;
    std::uint8_t* const place = locator.locate(lane, addresses[lane], value);
    if (size == 4) {  // The usual size, which is worth a copy that is not a call.
      std::memcpy(place, value, 4);
    } else {
      std::memcpy(place, value, size);
    }
  });
}

const std::uint8_t* read_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address) {
  return Locator<Use::read>(warp, access).locate(lane, address);
}

void write_one(Warp& warp, unsigned lane, const Access& access, std::uint64_t address, const void* value) {
  std::memcpy(Locator<Use::write>(warp, access).locate(lane, address, static_cast<const std::uint8_t*>(value)), value,
              access.size);
}

void require_alignment(Warp& warp, unsigned lane, std::uint64_t address, std::uint64_t alignment) {
  if (address % alignment != 0)
    warp.fault(lane,
               formatted("used address {:#x}, which is misaligned: it must be a multiple of {}", address, alignment));
}

}  // namespace cubin::emulator
