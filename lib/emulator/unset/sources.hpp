// Where unset values come from, for messages. A source travels with its value through registers and memory, and from
// one launch to the next, so it is small: the text that describes it is kept in a table.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace cubin::emulator {

/// An instruction that brought an unset value into a computation.
struct UnsetSite {
  enum class Kind : std::uint8_t {
    memory,        ///< It read bytes that were never written.
    shuffle,       ///< It read from a lane that took no part.
    own_register,  ///< It used a register that was never written.
  };

  Kind kind;
  std::string object;  ///< The name of the memory.
  std::string location;

  friend bool operator==(const UnsetSite&, const UnsetSite&) = default;
};

struct UnsetSource {
  std::uint32_t site;    ///< Its number in UnsetSites, or 0 for none.
  std::uint32_t offset;  ///< In the memory; or the lane that took no part.

  explicit operator bool() const { return site != 0; }
};

/// May be used by several threads at once.
class UnsetSites {
 public:
  /// Adds the site if it is new.
  std::uint32_t number_of(const UnsetSite& site);

  [[nodiscard]] UnsetSite site_of(const UnsetSource& source) const;

  /// "it comes from offset 16 of the shared variable s, which was read before any write\nat kernel.cu:4"
  [[nodiscard]] std::string describe(const UnsetSource& source) const;

 private:
  mutable std::mutex lock_;
  std::vector<UnsetSite> sites_;
};

}  // namespace cubin::emulator
