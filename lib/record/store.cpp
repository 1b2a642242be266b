#include "record/store.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>

#include "support/format.hpp"
#include "support/input_file.hpp"
#include "support/output_file.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cubin::record {
namespace {

constexpr std::size_t kDigestLength = 16;

bool is_all_zeros(ByteView bytes) {
  return bytes.empty() || (bytes.front() == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace

bool is_digest(std::string_view text) {
  return text == kZeros || (text.size() == kDigestLength && parse_unsigned(text, 16));
}

Chunks Chunks::of(ByteView bytes) {
  return {bytes.size(), [bytes](std::uint64_t offset, std::uint64_t size) { return bytes.subspan(offset, size); }};
}

void Chunks::for_each(const std::function<void(ByteView)>& use) const {
  for (std::uint64_t offset = 0; offset < size; offset += kBytes) use(read(offset, std::min(kBytes, size - offset)));
}

// It is the hash of the pieces' hashes, so that several cores can work on it.
std::string digest_of(const Chunks& contents) {
  constexpr std::uint64_t kPieceBytes = std::uint64_t{2} << 20;
  std::vector<XXH64_hash_t> hashes;
  std::atomic<bool> has_other_bytes = false;
  contents.for_each([&](ByteView chunk) {
    const std::size_t first = hashes.size();
    hashes.resize(first + align_up(chunk.size(), kPieceBytes) / kPieceBytes);
    parallel_for(chunk.size(), kPieceBytes, [&](std::uint64_t begin, std::uint64_t end) {
      hashes[first + begin / kPieceBytes] = XXH3_64bits(&chunk[begin], end - begin);
      if (!is_all_zeros(chunk.subspan(begin, end - begin))) has_other_bytes = true;
    });
  });
  if (!has_other_bytes) return std::string(kZeros);
  return formatted("{:016x}", XXH3_64bits(hashes.data(), hashes.size() * sizeof hashes.front()));
}

void Store::put(const std::string& digest, const Chunks& contents) const {
  if (digest == kZeros || path_exists(path_of(digest))) return;
  OutputFile file(path_of(digest));
  file.reserve(contents.size);
  contents.for_each([&](ByteView chunk) { file.write(chunk); });
  file.commit();
}

std::string Store::put(ByteView contents) const {
  std::string digest = digest_of(Chunks::of(contents));
  put(digest, Chunks::of(contents));
  return digest;
}

}  // namespace cubin::record
