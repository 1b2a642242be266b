#pragma once

#include "support/bytes.hpp"

namespace cubin::container {

struct ArchiveMember {
  std::string_view name;
  ByteView bytes;
};

bool is_archive(ByteView bytes);

/// The files in a static library, without its own tables.
std::vector<ArchiveMember> list_members(ByteView archive);

}  // namespace cubin::container
