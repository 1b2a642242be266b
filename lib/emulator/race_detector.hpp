// Finds races in one block's shared memory, with vector clocks: two accesses to a byte race if one writes, one is
// neither atomic nor volatile, and no chain of barriers, warp operations or fenced flags orders them.
//
// Each byte remembers its last write and two reads, so a race can be missed, but none is made up. Writes of the same
// value are let pass.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "emulator/lanes.hpp"

namespace cubin::emulator {

class RaceDetector {
 public:
  struct Visit {
    std::uint32_t thread = 0;
    std::uint32_t step = 0;
    bool is_write = false;
    bool is_strong = false;
    std::uint32_t time = 0;  ///< On the thread's own clock. 0 means that there was no visit.
  };

  /// For each thread, the time up to which its accesses are known to be over. Shared, since a barrier gives all one.
  using Knowledge = std::shared_ptr<const std::vector<std::uint32_t>>;

  RaceDetector(std::uint32_t threads, std::size_t bytes);

  /// Returns an earlier visit that races with this one. `values` is what a plain write stores, and otherwise null.
  std::optional<Visit> visit(Visit visit, std::size_t offset, std::size_t size, const std::uint8_t* values);

  /// Adds all that some threads of a warp have done and know to `knowledge`, which may be null.
  [[nodiscard]] Knowledge publish(std::uint32_t first_thread, Mask lanes, const Knowledge& knowledge);
  void learn(std::uint32_t first_thread, Mask lanes, const Knowledge& knowledge);

  void fence(std::uint32_t first_thread, Mask lanes);

  /// A strong write to a flag publishes, if it has release semantics or follows a fence; a strong read learns.
  void write_flag(std::uint32_t thread, std::uint64_t address, bool releases);
  void read_flag(std::uint32_t thread, std::uint64_t address);

 private:
  struct Cell {
    Visit write;
    std::array<Visit, 2> reads;
    std::optional<std::uint8_t> value;
  };
  struct Thread {
    std::uint32_t time = 1;
    Knowledge knowledge;
    Knowledge at_last_fence;
  };

  [[nodiscard]] bool is_over(const Visit& earlier, std::uint32_t for_thread) const;
  static Knowledge merged(const Knowledge& a, const Knowledge& b);

  std::vector<Cell> cells_;
  std::vector<Thread> threads_;
  std::unordered_map<std::uint64_t, Knowledge> flags_;
};

}  // namespace cubin::emulator
