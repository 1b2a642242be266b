// Compares an inventory with that of an earlier build.
#pragma once

#include "audit/inventory.hpp"

namespace cubin::audit {

struct Change {
  enum class Kind : std::uint8_t { grew, appeared, went };

  Kind kind = Kind::grew;
  std::optional<Target> target{};      ///< Empty for the total of all GPU code.
  const KernelName* kernel = nullptr;  ///< Null for a total.
  std::string_view figure{};           ///< Its name in reports.
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  bool fails = false;                  ///< It grew by more than the threshold.
  const File* file = nullptr;          ///< Of a kernel that grew, if it can be told.
  const File* earlier_file = nullptr;  ///< The same in the baseline, if it has another name.

  /// "libk.so: sm_90 cubin: scale(float*)"
  [[nodiscard]] std::string subject() const;
};

std::string_view name_of(Change::Kind kind);

/// The failures come first. Changes point into both inventories. `threshold` is a fraction, such as 0.05.
std::vector<Change> compare(const Inventory& before, const Inventory& after, double threshold);

}  // namespace cubin::audit
