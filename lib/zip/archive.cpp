#include "zip/archive.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "support/error.hpp"

namespace cubin::zip {
namespace {

Archive::Stream& stream_at(void* opaque) { return *static_cast<Archive::Stream*>(opaque); }

/// minizip's file functions, for bytes in memory.
zlib_filefunc64_def functions_for(Archive::Stream& stream) {
  zlib_filefunc64_def functions{};
  functions.opaque = &stream;
  functions.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  functions.zclose_file = [](void*, void*) { return 0; };
  functions.zerror_file = [](void*, void*) { return 0; };
  functions.ztell64_file = [](void* opaque, void*) -> ZPOS64_T { return stream_at(opaque).position; };
  functions.zread_file = [](void* opaque, void*, void* into, uLong size) -> uLong {
    auto& [bytes, position] = stream_at(opaque);
    const std::uint64_t count = std::min<std::uint64_t>(size, bytes.size() - position);
    std::copy_n(bytes.data() + position, count, static_cast<std::uint8_t*>(into));
    position += count;
    return count;
  };
  functions.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int origin) -> long {
    auto& [bytes, position] = stream_at(opaque);
    if (origin != ZLIB_FILEFUNC_SEEK_SET) offset += origin == ZLIB_FILEFUNC_SEEK_CUR ? position : bytes.size();
    if (offset > bytes.size()) return -1;
    position = offset;
    return 0;
  };
  return functions;
}

void require(bool is_intact) {
  if (!is_intact) refuse("the zip archive is damaged");
}

constexpr std::uint64_t kMostAtOnce = 1 << 30;  // zlib counts bytes in 32 bits.

Bytes room_for(std::uint64_t size, std::uint64_t compressed_size, ByteView archive) {
  constexpr std::uint64_t kBestRatio = 1032;  // Deflate's. It keeps a false size from taking all memory.
  require(compressed_size <= archive.size() && size / kBestRatio <= compressed_size);
  return Bytes(size);
}

bool inflate_into(Bytes& contents, ByteView data) {
  z_stream stream{};
  int status = inflateInit2(&stream, -MAX_WBITS);
  stream.next_in = const_cast<std::uint8_t*>(data.data());
  stream.next_out = contents.data();
  while (status == Z_OK) {
    stream.avail_in = static_cast<unsigned>(std::min(data.size() - stream.total_in, kMostAtOnce));
    stream.avail_out = static_cast<unsigned>(std::min(contents.size() - stream.total_out, kMostAtOnce));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

/// A size or an offset too large for a member's entry is in its zip64 field, which the minizip of Debian 12 overlooks.
/// So such members are read here. Returns nullopt for any other.
std::optional<Bytes> read_zip64_member(ByteView archive, std::uint64_t entry, const unz_file_info64& member) {
  const auto number_at = [&]<typename Number>(Number, std::uint64_t at) {
    return read_at<Number>(archive, at, "a member");
  };
  const auto short_at = [&](std::uint64_t at) -> std::uint64_t { return number_at(std::uint16_t{}, at); };
  std::array<std::uint64_t, 3> numbers{24, 20, 42};  // Where the entry has them, in the order of the zip64 field.
  for (std::uint64_t& number : numbers) number = number_at(std::uint32_t{}, entry + number);
  if (std::count(numbers.begin(), numbers.end(), UINT32_MAX) == 0) return std::nullopt;

  std::uint64_t field = entry + 46 + member.size_filename;
  for (const std::uint64_t end = field + member.size_file_extra; short_at(field) != 1; require(field < end))
    field += 4 + short_at(field + 2);
  field += 4;
  for (std::uint64_t& number : numbers) {
    if (number == UINT32_MAX) number = number_at(std::uint64_t{}, std::exchange(field, field + 8));
  }
  const auto [size, compressed_size, header] = numbers;
  const ByteView data =
      slice(archive, header + 30 + short_at(header + 26) + short_at(header + 28), compressed_size, "a member");
  Bytes contents = room_for(size, compressed_size, archive);
  require(member.compression_method == Z_DEFLATED ? inflate_into(contents, data) : size == compressed_size);
  if (member.compression_method != Z_DEFLATED) std::copy(data.begin(), data.end(), contents.begin());
  require(crc32_z(0, contents.data(), contents.size()) == member.crc);
  return contents;
}

}  // namespace

Archive::Archive(ByteView bytes) : stream_{bytes}, handle_(nullptr, unzClose) {
  zlib_filefunc64_def functions = functions_for(stream_);
  handle_.reset(unzOpen2_64("", &functions));
  // minizip does not open an archive that has nothing before its last record.
  if (!handle_ && as_text(bytes).starts_with("PK\5\6")) return;
  if (!handle_) refuse("this is not a zip archive, or its end is cut off");
  int status = unzGoToFirstFile(handle_.get());
  std::string name(UINT16_MAX, 0);
  for (unz_file_info64 member; status == UNZ_OK; status = unzGoToNextFile(handle_.get())) {
    require(unzGetCurrentFileInfo64(handle_.get(), &member, name.data(), name.size(), nullptr, 0, nullptr, 0) ==
            UNZ_OK);
    members_[name.substr(0, member.size_filename)] = unzGetOffset64(handle_.get());
  }
  require(status == UNZ_END_OF_LIST_OF_FILE);
}

std::vector<std::string> Archive::names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& member : members_) names.push_back(member.first);
  return names;
}

Bytes Archive::read(const std::string& name) {
  void* const handle = handle_.get();
  unz_file_info64 member;
  require(unzSetOffset64(handle, members_.at(name)) == UNZ_OK &&
          unzGetCurrentFileInfo64(handle, &member, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  if ((member.flag & 1) != 0) refuse("it is encrypted");
  if (member.compression_method != 0 && member.compression_method != Z_DEFLATED)
    refuse("it is compressed with zip's method {}, but only deflate is read", member.compression_method);
  if (std::optional<Bytes> large = read_zip64_member(stream_.bytes, members_.at(name), member))
    return std::move(*large);
  Bytes contents = room_for(member.uncompressed_size, member.compressed_size, stream_.bytes);
  require(unzOpenCurrentFile(handle) == UNZ_OK);
  for (std::uint64_t done = 0; done < contents.size();) {
    const int count = unzReadCurrentFile(handle, &contents[done],
                                         static_cast<unsigned>(std::min(contents.size() - done, kMostAtOnce)));
    require(count > 0);
    done += static_cast<std::uint64_t>(count);
  }
  require(unzCloseCurrentFile(handle) == UNZ_OK);  // It checks the CRC.
  return contents;
}

}  // namespace cubin::zip
