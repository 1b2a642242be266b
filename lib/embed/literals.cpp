#include "embed/literals.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace cubin::embed {
namespace {

/// How much is encoded between writes. The text stays in the processor's cache until the kernel has copied it.
constexpr std::size_t kPieceBytes = std::size_t{96} << 10;

constexpr std::size_t kStringLineBytes = 512;  // At most 2,050 characters; C99 guarantees 4,095.

/// A byte as it stands in a string literal.
struct Escape {
  std::array<char, 4> text{};
  std::uint32_t length = 0;
};

/// An octal escape may have fewer than three digits unless a digit follows it. `?` is escaped so that it cannot start a
/// trigraph.
constexpr Escape escape_of(unsigned byte, bool digit_follows) {
  Escape escape;
  const auto add = [&](unsigned c) { escape.text.at(escape.length++) = static_cast<char>(c); };
  const bool is_printable = byte >= ' ' && byte <= '~';
  if (!is_printable || byte == '"' || byte == '\\' || byte == '?') add('\\');
  if (!is_printable && (byte >= 64 || digit_follows)) add('0' + byte / 64);
  if (!is_printable && (byte >= 8 || digit_follows)) add('0' + byte / 8 % 8);
  add(is_printable ? byte : '0' + byte % 8);
  return escape;
}

constexpr unsigned kDigitFollows = 256;

/// Indexed by a byte, plus kDigitFollows if one does.
constexpr auto kEscapes = [] {
  std::array<Escape, std::size_t{2} * kDigitFollows> escapes{};
  for (unsigned index = 0; index < escapes.size(); ++index)
    escapes.at(index) = escape_of(index % kDigitFollows, index >= kDigitFollows);
  return escapes;
}();

char* put(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

/// It takes two passes, so that the first can be vectorised.
char* put_string_line(char* out, ByteView line) {
  std::array<std::uint8_t, kStringLineBytes + 1> bytes{};
  std::copy(line.begin(), line.end(), bytes.begin());
  std::array<std::uint16_t, kStringLineBytes> indexes{};
  for (std::size_t at = 0; at < indexes.size(); ++at)
    indexes[at] =
        static_cast<std::uint16_t>(bytes[at] + (is_digit(static_cast<char>(bytes[at + 1])) ? kDigitFollows : 0));

  out = put(out, "\n\"");
#pragma GCC unroll 8
  for (const std::uint16_t index : std::span(indexes).first(line.size())) {
    const auto [text, length] = kEscapes[index];
    std::memcpy(out, text.data(), text.size());  // All four: a fixed size needs no branch.
    out += length;
  }
  return put(out, "\"");
}

template <unsigned kSize>
char* put_number_line(char* out, ByteView line) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out = put(out, "\n");
  for (std::size_t start = 0; start < line.size(); start += kSize) {
    out = put(out, "0x");
    for (std::size_t at = start + kSize; at-- > start;) {
      *out++ = kDigits[line[at] / 16];
      *out++ = kDigits[line[at] % 16];
    }
    out = put(out, kSize == 8 ? "ULL," : ",");
  }
  return out;
}

/// Writes `bytes`, which may lie in `file`, as lines of `line_bytes` and a shorter last one.
template <typename PutLine>
void write_lines(const InputFile& file, ByteView bytes, std::size_t line_bytes, PutLine put_line, OutputFile& out) {
  constexpr std::size_t kMaxGrowth = 6;
  constexpr std::size_t kReleaseBytes = 64 * kPieceBytes;
  std::string text(kMaxGrowth * std::min(bytes.size(), kPieceBytes) + 8, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const std::size_t piece_end = std::min(bytes.size(), done + kPieceBytes);
    char* end = text.data();
    for (; done < piece_end; done += line_bytes) {
      end = put_line(end, bytes.subspan(done, std::min(line_bytes, piece_end - done)));
    }
    out.write(std::string_view(text.data(), end));
    if (done % kReleaseBytes == 0) file.release_pages();
  }
}

template <unsigned kSize>
void write_numbers_of(const InputFile& file, ByteView trailer, std::size_t line_bytes, OutputFile& out) {
  // The last line is special: it has the trailer and the padding, and no final comma.
  const ByteView bytes = file.bytes();
  const ByteView whole_lines = bytes.first(bytes.empty() ? 0 : (bytes.size() - 1) / line_bytes * line_bytes);
  write_lines(file, whole_lines, line_bytes, put_number_line<kSize>, out);

  Bytes rest(bytes.begin() + std::ssize(whole_lines), bytes.end());
  append(rest, trailer);
  rest.resize(align_up(rest.size(), kSize));
  for (ByteView left = rest; !left.empty();) {
    std::array<char, 128> text{};
    const ByteView line = left.first(std::min(line_bytes, left.size()));
    left = left.subspan(line.size());
    out.write(std::string_view(text.data(), put_number_line<kSize>(text.data(), line) - (left.empty() ? 1 : 0)));
  }
}

}  // namespace

void write_string_literals(const InputFile& file, OutputFile& out) {
  if (file.bytes().empty()) out.write("\n\"\"");
  write_lines(file, file.bytes(), kStringLineBytes, put_string_line, out);
}

void write_numbers(const InputFile& file, ByteView trailer, unsigned number_size, OutputFile& out) {
  switch (number_size) {
    case 1: return write_numbers_of<1>(file, trailer, 16, out);
    case 2: return write_numbers_of<2>(file, trailer, 24, out);
    case 4: return write_numbers_of<4>(file, trailer, 32, out);
    default: return write_numbers_of<8>(file, trailer, 32, out);
  }
}

}  // namespace cubin::embed
