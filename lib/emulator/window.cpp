#include "emulator/window.hpp"

#include "emulator/access.hpp"

namespace cubin::emulator {

Window window_for(Warp& warp, const Step& step, unsigned lane) {
  constexpr std::uint64_t kLargestObject = std::uint64_t{1} << 31;
  const Access& access = step.access;
  if (access.is_signal() || access.may_signal()) return {};
  const Addresses addresses = addresses_of(warp, step);
  const AccessKind kind = step.opcode == Opcode::load ? AccessKind::read : AccessKind::write;
  const Part part = locate(warp, kind, access, addresses, bit_of(lane));
  Module& module = warp.block().launch().module;
  const bool is_local = part.space == Space::local;
  const bool is_remote = part.space == Space::shared && part.storage != &warp.block().shared();
  const bool is_heap =
      part.region != nullptr && module.heap() != nullptr && module.heap()->address() == part.region->address;
  if (part.storage == nullptr || is_remote || is_heap) return {};
  const std::uint64_t size = is_local                 ? kLowWindowSize
                             : part.region != nullptr ? part.region->size
                                                      : part.variable->size;
  if (size > kLargestObject || size < access.size) return {};

  // Of the object's bytes around the lane's, the window has those that the register reaches by its lower word alone.
  const VectorRegister* const base = warp.registers(step.address.base);
  const auto at = static_cast<std::uint32_t>(part.offset_in_object(lane));
  if (at > size - access.size) return {};
  const bool has_upper_word = step.address.is_wide && access.space != Space::shared;
  const std::uint32_t lower_word = base[0][lane];
  const std::uint32_t below = std::min(at, has_upper_word ? lower_word : ~0U) & (0U - access.size);
  const std::uint32_t above =
      std::min(static_cast<std::uint32_t>(size - access.size - at), has_upper_word ? ~lower_word : ~0U);
  return {
      .lowest = lower_word - below,
      .extent = below + above,
      .upper_word = has_upper_word ? base[1][lane] : 0,
      .has_upper_word = has_upper_word,
      .space = part.space,
      .first_offset = (is_local ? at : part.offsets[lane]) - below,
      .region_index = part.region != nullptr ? static_cast<std::uint32_t>(module.memory().index_of(*part.region)) : 0,
      .region = part.region,
      .storage = is_local ? nullptr : part.storage};
}

}  // namespace cubin::emulator
