#pragma once

#include <chrono>

#include "emulator/module.hpp"
#include "emulator/program.hpp"
#include "emulator/texture.hpp"
#include "image/contents.hpp"

namespace cubin::emulator {

using image::Extent;
using image::volume_of;

/// x changes fastest.
constexpr Extent coordinates_in(const Extent& extent, std::uint64_t index) {
  return {static_cast<std::uint32_t>(index % extent[0]), static_cast<std::uint32_t>(index / extent[0] % extent[1]),
          static_cast<std::uint32_t>(index / extent[0] / extent[1])};
}

struct Launch {
  Module& module;
  const Program& program;
  const Textures& textures;
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::uint32_t dynamic_shared = 0;
  Bytes parameters{};  ///< Laid out as Program::kernel_parameters says.
  bool cooperative = false;
  bool finds_races = false;
  std::uint64_t number = 0;          ///< Of launches before this one. It gives %gridid, and moves the timers on.
  std::uint64_t grid_workspace = 0;  ///< The address of a cooperative launch's barrier. run_grid sets it.
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

}  // namespace cubin::emulator
