#include "capture/contents.hpp"

#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin::capture {

Contents Contents::stored(const record::Store& store, const std::string& digest) {
  return digest == record::kZeros ? Contents() : Contents{store.path_of(digest)};
}

Bytes Contents::read(std::uint64_t offset, std::uint64_t size) const {
  if (!is_file()) return Bytes(size, byte);  // NOLINT(modernize-return-braced-init-list): those would be two items.
  const InputFile file(path);
  const ByteView bytes = in_context(path, [&] { return slice(file.bytes(), offset, size, "a region's contents"); });
  return {bytes.begin(), bytes.end()};
}

Contents Contents::part(std::uint64_t offset, std::uint64_t size, const record::Store& store) const {
  return is_file() ? stored(store, store.put(read(offset, size))) : *this;
}

}  // namespace cubin::capture
