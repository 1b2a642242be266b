// An archive is a signature and then members, each a text header and its bytes, padded to an even length. A long name
// is "/OFFSET" into the member "//" (GNU), or "#1/LENGTH" and the start of the member's own bytes (BSD).
#include "container/archive.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::container {
namespace {

constexpr std::string_view kSignature = "!<arch>\n";
constexpr std::string_view kThinSignature = "!<thin>\n";
constexpr std::size_t kHeaderSize = 60;
constexpr std::size_t kNameSize = 16;
constexpr std::size_t kSizeOffset = 48;
constexpr std::size_t kSizeDigits = 10;

std::uint64_t decimal(std::string_view field) {
  const std::optional<std::uint64_t> value = parse_unsigned(trimmed(field));
  if (!value) refuse("damaged: a member's header has a bad number");
  return *value;
}

ArchiveMember member_of(std::string_view name, ByteView bytes, std::string_view long_names) {
  if (name.starts_with("#1/")) {
    const std::string_view padded = as_text(slice(bytes, 0, decimal(name.substr(3)), "a member's name"));
    return {up_to_nul(padded), bytes.subspan(padded.size())};
  }
  if (name.starts_with('/')) {
    name = long_names.substr(std::min<std::uint64_t>(decimal(name.substr(1)), long_names.size()));
    name = name.substr(0, name.find('\n'));
  }
  if (name.ends_with('/')) name.remove_suffix(1);
  return {name, bytes};
}

}  // namespace

bool is_archive(ByteView bytes) {
  return as_text(bytes).starts_with(kSignature) || as_text(bytes).starts_with(kThinSignature);
}

std::vector<ArchiveMember> list_members(ByteView archive) {
  if (as_text(archive).starts_with(kThinSignature)) {
    refuse("this is a thin archive, which only names its members; give one of those instead");
  }
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  for (std::uint64_t offset = kSignature.size(); offset < archive.size();) {
    const std::string_view header = as_text(slice(archive, offset, kHeaderSize, "a member's header"));
    if (!header.ends_with("`\n")) refuse("damaged: there is no member's header at offset {}", offset);
    const std::string_view name = trimmed(header.substr(0, kNameSize));
    const ByteView bytes =
        slice(archive, offset + kHeaderSize, decimal(header.substr(kSizeOffset, kSizeDigits)), "a member");
    offset = align_up(offset + kHeaderSize + bytes.size(), 2);

    if (name == "//") {
      long_names = as_text(bytes);
    } else if (name != "/" && name != "/SYM64/") {
      members.push_back(member_of(name, bytes, long_names));
    }
  }
  return members;
}

}  // namespace cubin::container
