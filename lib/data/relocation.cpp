#include "data/relocation.hpp"

#include <algorithm>
#include <cstring>

#include "expr/buffer_view.hpp"

namespace cubin::data {

Bytes relocate(const RelocatedFile& source, std::span<const expr::BufferView> buffers) {
  Bytes bytes(source.file.bytes().begin(), source.file.bytes().end());
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    const auto after = std::ranges::upper_bound(source.targets, word, {}, &RelocatedFile::Target::old_address);
    if (after == source.targets.begin()) continue;
    const expr::BufferView& target = buffers[std::prev(after)->buffer];
    const std::uint64_t offset = word - std::prev(after)->old_address;
    if (offset > target.layout->size_in_bytes()) continue;
    word = target.address + offset;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

}  // namespace cubin::data
