#include "zip/archive.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/error.hpp"

namespace cubin::zip {
namespace {

constexpr std::uint64_t kEntryBytes = 46;  // Of an entry in the directory, before its name.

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

std::uint64_t length_of_entry(const unz_file_info64& info) {
  return kEntryBytes + info.size_filename + info.size_file_extra + info.size_file_comment;
}

/// A size or an offset too large for a member's entry is in its zip64 field, which the minizip of Debian 12 overlooks.
/// So the field is read here, as are the members that have one.
Archive::Member locate_member(ByteView archive, std::uint64_t entry, const unz_file_info64& info) {
  // If data was put before the archive, its offsets are not the file's, and only minizip knows the difference.
  if (!as_text(slice(archive, entry, kEntryBytes, "a member")).starts_with("PK\1\2"))
    return {entry, info.uncompressed_size, info.compressed_size};
  const auto number_at = [&]<typename Number>(Number, std::uint64_t at) -> std::uint64_t {
    return read_at<Number>(archive, at, "a member");
  };
  std::array<std::uint64_t, 3> numbers{24, 20, 42};  // Where the entry has them, in the order of the zip64 field.
  for (std::uint64_t& number : numbers) number = number_at(std::uint32_t{}, entry + number);
  if (std::count(numbers.begin(), numbers.end(), UINT32_MAX) == 0)
    return {entry, info.uncompressed_size, info.compressed_size};

  std::uint64_t field = entry + kEntryBytes + info.size_filename;
  for (const std::uint64_t end = field + info.size_file_extra; number_at(std::uint16_t{}, field) != 1;
       require(field < end))
    field += 4 + number_at(std::uint16_t{}, field + 2);
  field += 4;
  for (std::uint64_t& number : numbers) {
    if (number == UINT32_MAX) number = number_at(std::uint64_t{}, std::exchange(field, field + 8));
  }
  return {entry, numbers[0], numbers[1], numbers[2]};
}

/// Calls `fill` for each piece of a member. Returns false if the consumer stopped before the end.
template <typename Fill>
bool pass_pieces(std::uint64_t size, const Archive::Consumer& consume, const Fill& fill) {
  Bytes piece;
  for (std::uint64_t done = 0; done < size; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(size - done, Archive::kPieceBytes));
    fill(piece);
    if (!consume(piece)) return false;
  }
  return true;
}

void read_zip64_member(ByteView archive, const Archive::Member& member, const unz_file_info64& info,
                       const Archive::Consumer& consume) {
  const std::uint64_t header = *member.zip64_header;
  const auto lengths =
      read_at<std::array<std::uint16_t, 2>>(archive, header + 26, "a member");  // Name and extra field.
  ByteView data = slice(archive, header + 30 + lengths[0] + lengths[1], member.compressed_size, "a member");
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  uLong crc = 0;
  const bool is_whole = pass_pieces(member.size, consume, [&](Bytes& piece) {
    if (info.compression_method == Z_DEFLATED) {
      stream.next_in = const_cast<std::uint8_t*>(data.data());
      stream.avail_in = static_cast<unsigned>(std::min<std::uint64_t>(data.size(), UINT32_MAX));
      stream.next_out = piece.data();
      stream.avail_out = static_cast<unsigned>(piece.size());
      require(inflate(&stream, Z_NO_FLUSH) >= Z_OK && stream.avail_out == 0);
      data = data.subspan(static_cast<std::size_t>(stream.next_in - data.data()));
    } else {
      require(piece.size() <= data.size());
      std::copy_n(data.begin(), piece.size(), piece.begin());
      data = data.subspan(piece.size());
    }
    crc = crc32_z(crc, piece.data(), piece.size());
  });
  require(!is_whole || crc == info.crc);
}

}  // namespace

Archive::Archive(ByteView bytes) : stream_{bytes}, handle_(nullptr, unzClose) {
  zlib_filefunc64_def functions = functions_for(stream_);
  handle_.reset(unzOpen2_64("", &functions));
  // minizip does not open an archive that has nothing before its last record.
  if (!handle_ && as_text(bytes).starts_with("PK\5\6")) return;
  if (!handle_) refuse("this is not a zip archive, or its end is cut off");
  read_directory();
}

// minizip's own walk trusts the stated count of members, which has only 16 bits without zip64.
void Archive::read_directory() {
  void* const handle = handle_.get();
  std::uint64_t count = 0;
  std::uint64_t bytes_left = stream_.bytes.size();
  std::string name(UINT16_MAX, 0);
  unz_file_info64 info{};
  for (std::uint64_t entry = unzGetOffset64(handle); unzSetOffset64(handle, entry) == UNZ_OK; ++count) {
    require(unzGetCurrentFileInfo64(handle, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) == UNZ_OK);
    const Member member = locate_member(stream_.bytes, entry, info);
    // Members that overlap could each take a pass over the whole archive.
    if (member.compressed_size > bytes_left)
      refuse("the zip archive is damaged: its members come to more than its size");
    bytes_left -= member.compressed_size;
    members_[name.substr(0, info.size_filename)] = member;
    entry += length_of_entry(info);
  }
  unz_global_info64 stated{};
  require(unzGetGlobalInfo64(handle, &stated) == UNZ_OK && count >= stated.number_entry);
}

std::vector<std::string> Archive::names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& member : members_) names.push_back(member.first);
  return names;
}

Bytes Archive::read(const std::string& name) {
  constexpr std::uint64_t kBestRatio = 1032;  // Deflate's. It keeps a false size from taking all memory.
  const Member& member = members_.at(name);
  Bytes contents;
  read(name, [&](ByteView piece) {
    require(member.size / kBestRatio <= member.compressed_size);
    contents.reserve(member.size);
    append(contents, piece);
    return true;
  });
  return contents;
}

void Archive::read(const std::string& name, const Consumer& consume) {
  void* const handle = handle_.get();
  const Member& member = members_.at(name);
  unz_file_info64 info;
  require(unzSetOffset64(handle, member.entry) == UNZ_OK &&
          unzGetCurrentFileInfo64(handle, &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  if ((info.flag & 1) != 0) refuse("it is encrypted");
  if (info.compression_method != 0 && info.compression_method != Z_DEFLATED)
    refuse("it is compressed with zip's method {}, but only deflate is read", info.compression_method);
  if (member.zip64_header) return read_zip64_member(stream_.bytes, member, info, consume);
  require(unzOpenCurrentFile(handle) == UNZ_OK);
  pass_pieces(member.size, consume, [&](Bytes& piece) {
    const int count = unzReadCurrentFile(handle, piece.data(), static_cast<unsigned>(piece.size()));
    require(count == static_cast<int>(piece.size()));
  });
  require(unzCloseCurrentFile(handle) == UNZ_OK);  // It checks the CRC, if all has been read.
}

}  // namespace cubin::zip
