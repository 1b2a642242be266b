// A .npz file is a zip archive of .npy files.
#include "data/array_file.hpp"
#include "support/error.hpp"
#include "zip/archive.hpp"

namespace cubin::data {

Array read_npz(const InputFile& file, const std::optional<std::string>& tensor) {
  constexpr std::string_view kExtension = ".npy";
  zip::Archive archive(file.bytes());
  std::vector<std::string> names;
  for (const std::string& member : archive.names()) {
    if (member.ends_with(kExtension)) names.push_back(member.substr(0, member.size() - kExtension.size()));
  }
  const std::string member = choose_tensor(std::move(names), tensor).append(kExtension);
  return in_context(member, [&] { return read_npy(InputFile(file.path(), archive.read(member))); });
}

}  // namespace cubin::data
