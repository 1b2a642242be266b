// Finds the memory that addresses refer to, and faults if they are misaligned or out of bounds.
#pragma once

#include "emulator/cluster.hpp"

namespace cubin::emulator {

/// Those lanes of an access that fall within one object: a region, a shared variable, the stacks or the parameters.
/// There is nearly always one part, which is checked for all lanes at once.
struct Part {
  Mask lanes = 0;
  Space space = Space::global;
  const Region* region = nullptr;
  const SharedVariable* variable = nullptr;
  std::uint32_t rank = 0;          ///< Of the block that has the variable.
  Storage* storage = nullptr;      ///< Null for the parameters.
  std::uint64_t base = 0;          ///< In the storage. It is 0 except in a region of over 4 GiB.
  std::uint8_t* values = nullptr;  ///< The bytes at the base.
  std::uint64_t end = 0;           ///< Of a region or a variable, from the base.
  VectorRegister offsets;          ///< From the base.

  /// For messages: "the shared variable tile".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::uint64_t offset_in_object(unsigned lane) const;
};

/// The part that the first of the lanes is in.
///
/// Bytes have no atomics, so code changes the aligned word that holds them, even at an object's end. Such a word, and
/// the first guess at it, may be in a part. The caller must check that the bytes from Part::end on do not change.
Part locate(Warp& warp, AccessKind kind, const Access& access, const Addresses& addresses, Mask lanes);

/// Throws the overrun of a lane whose word is only partly within its object.
[[noreturn]] void report_overrun(Warp& warp, AccessKind kind, const Access& access, const Part& part, unsigned lane);

/// What to add to the message of a misaligned access to the shared variable at the address `start`. It may be empty.
std::string advice_on_alignment(std::uint32_t start, unsigned needed);

/// The lanes for which reading would fault.
Mask stray_lanes(Warp& warp, const Access& access, const Addresses& addresses, Mask lanes);

}  // namespace cubin::emulator
