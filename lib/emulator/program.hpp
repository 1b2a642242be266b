// A kernel and the functions that it calls, decoded once into steps. A PTX instruction becomes one step or a few: its
// modifiers are resolved into the choice of handler, and its operands, constants too, into register planes.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "emulator/lanes.hpp"
#include "ptx/body.hpp"

namespace cubin::emulator {

class Warp;
struct Step;

/// Carries out a step for some lanes, of which there is at least one.
using Handler = void (*)(Warp& warp, const Step& step, Mask lanes);

// The first planes serve all functions. Constants follow them, and then each function's own registers.
inline constexpr PlaneIndex kNoGuard = 0;
inline constexpr PlaneIndex kFramePointer = 1;
inline constexpr PlaneIndex kCarryFlag = 2;
inline constexpr PlaneIndex kFirstExchange = 3;  ///< Where lanes that meet from different instructions put operands.
inline constexpr PlaneIndex kFirstTemporary = 9;
inline constexpr PlaneIndex kFirstConstant = 49;

/// Constant memory and the kernel's parameters are reached as generic.
enum class Space : std::uint8_t { generic, global, shared, local };

struct Access {
  Space space = Space::generic;
  std::uint8_t size = 0;   ///< Also the alignment that it needs.
  bool is_strong = false;  ///< Volatile or atomic: threads may communicate through it.
  bool releases = false;
  bool bypasses_cache = false;  ///< Not strong, but older code polls with it all the same.
};

/// A register plus a constant.
struct AddressOperand {
  PlaneIndex base = 0;
  bool is_wide = false;
  std::uint64_t offset = 0;
};

struct Step {
  Handler run = nullptr;
  std::vector<PlaneIndex> operands{};  ///< Destinations first.
  PlaneIndex guard = kNoGuard;
  Mask guard_inversion = 0;
  std::uint32_t origin = 0;  ///< In Program::origins.

  // What these mean is up to the handler.
  std::uint32_t mode = 0;
  Handler inner = nullptr;
  Access access{};
  AddressOperand address{};
  std::vector<std::uint32_t> targets{};  ///< Steps to branch to.
};

/// Where a step came from, for messages.
struct Origin {
  std::string_view instruction;
  std::uint32_t line = 0;
  ptx::SourceLine source;
  ptx::SourceLine inlined_at;
};

/// Some bytes of a function's frame in local memory. Arguments and results are passed by copying these.
struct Slot {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// Functions have fixed planes, placed above those of their callers. Only a recursive call has to save any.
struct Function {
  std::string_view name;
  std::uint32_t entry = 0;
  PlaneIndex first_plane = 0;
  PlaneIndex plane_count = 0;
  std::uint32_t frame_size = 0;
  std::uint32_t frame_alignment = 16;
  std::vector<Slot> parameters{};
  std::vector<Slot> results{};
};

struct CallSite {
  std::uint64_t caller = 0;  ///< A function's address.
  std::vector<Slot> arguments{};
  std::vector<Slot> results{};
};

struct SharedVariable {
  std::string name;
  std::uint32_t address = 0;
  std::uint32_t size = 0;
};

struct Program {
  std::vector<Step> steps;
  std::vector<Origin> origins;
  std::vector<std::uint32_t> constants;  ///< The value of each plane from kFirstConstant on.
  PlaneIndex plane_count = 0;
  std::uint64_t kernel = 0;
  std::unordered_map<std::uint64_t, Function> functions;  ///< By address.
  std::vector<CallSite> calls;
  std::vector<Slot> kernel_parameters;  ///< In the parameter block.
  std::vector<SharedVariable> shared_variables;
  std::map<std::uint64_t, std::string_view> source_files;

  /// "kernel.cu:12 (ld.global.f32, line 80 of the PTX)"
  [[nodiscard]] std::string describe(std::uint32_t step) const;
};

}  // namespace cubin::emulator
