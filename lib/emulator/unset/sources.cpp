#include "emulator/unset/sources.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cubin::emulator {

std::uint32_t UnsetSites::number_of(const UnsetSite& site) {
  const std::scoped_lock lock(lock_);
  auto found = std::find(sites_.begin(), sites_.end(), site);
  if (found == sites_.end()) found = sites_.insert(found, site);
  return static_cast<std::uint32_t>(found - sites_.begin()) + 1;
}

UnsetSite UnsetSites::site_of(const UnsetSource& source) const {
  const std::scoped_lock lock(lock_);
  return sites_.at(source.site - 1);
}

std::string UnsetSites::describe(const UnsetSource& source) const {
  const auto [kind, object, location] = site_of(source);
  if (kind == UnsetSite::Kind::memory) {
    return formatted("the value comes from offset {} of {}, which was read before any write\nat {}", source.offset,
                     object, location);
  }
  if (kind == UnsetSite::Kind::shuffle)
    return formatted("the value comes from lane {}, which took no part in the shuffle\nat {}", source.offset, location);
  return formatted("the value comes from a variable that was used before it was assigned\nat {}", location);
}

}  // namespace cubin::emulator
