// A safetensors file is the length of a header, the header in JSON, and the data, to which the header's offsets refer.
#include <nlohmann/json.hpp>

#include "data/array_file.hpp"
#include "diagnostic/suggestion.hpp"
#include "support/error.hpp"

namespace cubin::data {
namespace {

using nlohmann::json;

const json& tensor_named(const json& header, const std::optional<std::string>& wanted) {
  constexpr std::size_t kMaxListed = 20;
  std::vector<std::string> names;
  for (const auto& entry : header.items()) {
    if (entry.key() != "__metadata__") names.push_back(entry.key());
  }
  if (!wanted && names.size() == 1) return header.at(names.front());
  if (wanted && std::find(names.begin(), names.end(), *wanted) != names.end()) return header.at(*wanted);

  if (const std::optional<std::string> closest = wanted ? closest_name(*wanted, names) : std::nullopt) {
    refuse("it has no tensor `{}`; did you mean `{}`?", *wanted, *closest);
  }
  const std::string list = joined(std::span(names).first(std::min(names.size(), kMaxListed)), ", ") +
                           (names.size() > kMaxListed ? ", ..." : "");
  if (wanted) refuse("it has no tensor `{}`; its tensors are {}", *wanted, list);
  refuse(R"(it has {}; choose one with "tensor": {})", counted(names.size(), "tensor"), list);
}

std::vector<std::uint64_t> counts_at(const json& tensor, const char* key) {
  const json& list = tensor.at(key);
  if (!list.is_array() ||
      !std::all_of(list.begin(), list.end(), [](const json& item) { return item.is_number_unsigned(); })) {
    refuse("damaged: a tensor's {} is not a list of counts", key);
  }
  return list.get<std::vector<std::uint64_t>>();
}

Array read_tensor(const InputFile& file, const json& tensor, ByteView data) {
  const auto name = tensor.at("dtype").get<std::string>();
  const std::optional<numeric::NamedType> type = numeric::parse_type(name.starts_with("F8_") ? name.substr(3) : name);
  if (!type) refuse("the tensor holds {}, which is no type that a buffer can have", name.substr(0, 40));
  Array array{type, size_of(type->element) * (type->is_complex ? 2 : 1), counts_at(tensor, "shape"), file};

  const std::vector<std::uint64_t> offsets = counts_at(tensor, "data_offsets");
  const std::uint64_t size = size_in_bytes(array.shape, array.item_size);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != size)
    refuse("damaged: the tensor's offsets do not fit its shape");
  array.contents = file.part(slice(data, offsets[0], size, "the tensor"));
  return array;
}

}  // namespace

Array read_safetensors(const InputFile& file, const std::optional<std::string>& tensor) {
  constexpr std::uint64_t kMaxHeaderSize = 100'000'000;  // The format's own limit.
  const auto size = read_at<std::uint64_t>(file.bytes(), 0, "the header's size");
  if (size > kMaxHeaderSize || !file.text().substr(sizeof size).starts_with('{'))
    refuse("this is not a safetensors file");
  const ByteView text = slice(file.bytes(), sizeof size, size, "the header");
  try {
    const json header = json::parse(as_text(text));
    return read_tensor(file, tensor_named(header, tensor), file.bytes().subspan(sizeof size + size));
  } catch (const json::exception& error) {
    refuse("damaged: its header cannot be read: {}", std::string_view(error.what()).substr(0, 200));
  }
}

}  // namespace cubin::data
