// The ways in which --thorough runs a case again. Each changes one thing that a right kernel does not depend on, so a
// finding has one cause to name. With the ordinary run, no device may get more than ten.
#pragma once

#include "device/device.hpp"
#include "numeric/poison.hpp"

namespace cubin::check {

struct Variation {
  enum class Devices : std::uint8_t { all, cpu, gpus };

  /// What becomes of a problem that it finds.
  enum class Counts : std::uint8_t {
    always,
    if_illegal_address,  ///< It breaks the promised alignment, which may cause any other problem.
    as_stateful,         ///< The problem becomes that warning.
  };

  std::string_view description;  ///< It follows "with".
  Devices devices = Devices::all;
  unsigned order = 0;  ///< 0 is ascending and 1 is descending. Each larger number draws an order from the case's seed.
  unsigned poison = 0;
  std::optional<device::Side> guard_pages{};
  bool keeps_variables = false;
  Counts counts = Counts::always;
};

// The first four need what the ordinary run left in its process, so they come before any that may go on in a new one.
inline constexpr auto kVariations = std::to_array<Variation>({
    {.description = "blocks, warps and lanes in descending order", .devices = Variation::Devices::cpu, .order = 1},
    {.description = "blocks, warps and lanes in a random order", .devices = Variation::Devices::cpu, .order = 2},
    {.description = "blocks, warps and lanes in a second random order", .devices = Variation::Devices::cpu, .order = 3},
    {.description = "the module's variables as the first run left them",
     .keeps_variables = true,
     .counts = Variation::Counts::as_stateful},

    {.description = "0 in place of poison", .poison = numeric::Poison::kZeros},
    {.description = "1 in place of poison", .poison = numeric::Poison::kOnes},

    // The ordinary run has NaN there. The CPU device mixes all three in every run.
    {.description = "other poison: huge positive numbers in shared memory",
     .devices = Variation::Devices::gpus,
     .poison = 1},
    {.description = "other poison: huge negative numbers in shared memory",
     .devices = Variation::Devices::gpus,
     .poison = 2},

    {.description = "unmapped memory at the end of each buffer",
     .devices = Variation::Devices::gpus,
     .guard_pages = device::Side::end,
     .counts = Variation::Counts::if_illegal_address},
    {.description = "unmapped memory at the start of each buffer",
     .devices = Variation::Devices::gpus,
     .guard_pages = device::Side::start},
});

}  // namespace cubin::check
