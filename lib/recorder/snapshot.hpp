// Saves the memory that a launch may reach: its modules' variables, and whatever its pointers lead to, step by step.
//
// Any word that is an address in an allocation counts as a pointer. That finds too much, such as stale words in a
// struct's padding, and the tool's replays sort it out.
#pragma once

#include "record/store.hpp"
#include "recorder/launches.hpp"
#include "recorder/memory_map.hpp"

namespace cubin::recorder {

class Snapshot {
 public:
  /// Copies go through the stream, which must wait for no other. `max_bytes` limits the regions' sizes together.
  Snapshot(record::Store store, CUstream stream, std::uint64_t max_bytes)
      : store_(std::move(store)), stream_(stream), max_bytes_(max_bytes) {}

  /// `sm` is the GPU's architecture. Writes nothing if the regions exceed a limit.
  void save_before(const Work& work, unsigned sm);
  void save_after();

  /// For memory that is saved in another way, as a texture's is.
  void count_bytes(std::uint64_t size);

  [[nodiscard]] const std::vector<record::Region>& regions() const { return regions_; }

 private:
  void add(record::Region region);
  void add_variables(const Work::Module& module, unsigned sm);
  void follow_arguments(const record::Launch& launch);
  void follow_transfer(std::uint64_t address, std::uint64_t size);
  /// Returns whether the address is in a region now.
  bool follow(std::uint64_t address);
  [[nodiscard]] const record::Region* region_at(std::uint64_t address) const;

  /// Looks for pointers on the way, and follows them if asked to.
  std::string digest_of(std::size_t region, bool follows_pointers);
  [[nodiscard]] std::vector<std::uint64_t> possible_pointers(ByteView chunk) const;
  record::Chunks contents_of(const record::Region& region);
  bool can_read(std::uint64_t address);

  record::Store store_;
  CUstream stream_;
  std::uint64_t max_bytes_;
  std::uint64_t total_bytes_ = 0;
  MemoryMap memory_map_;
  std::vector<record::Region> regions_;
  std::map<std::uint64_t, std::size_t> by_address_;  // The regions but those that lie within another.
};

}  // namespace cubin::recorder
