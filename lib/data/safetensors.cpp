// A safetensors file has three parts: the header's length, the header in JSON, and the data. The header's offsets count
// from the start of the data.
#include <set>

#include "data/array_file.hpp"
#include "diagnostic/suggestion.hpp"
#include "json/value.hpp"
#include "support/text.hpp"

namespace cubin::data {
namespace {

const Json& tensor_named(const Json& header, const std::optional<std::string>& wanted) {
  constexpr std::size_t kMaxListed = 20;
  std::set<std::string> sorted;
  for (const Located<std::string>& key : header.keys) sorted.insert(key.value);
  sorted.erase("__metadata__");
  if (wanted ? sorted.contains(*wanted) : sorted.size() == 1) return *header.find(wanted.value_or(*sorted.begin()));

  const std::vector<std::string> names(sorted.begin(), sorted.end());
  if (const std::optional<std::string> closest = wanted ? closest_name(*wanted, names) : std::nullopt) {
    refuse("it has no tensor `{}`; did you mean `{}`?", *wanted, *closest);
  }
  const std::string list = joined(std::span(names).first(std::min(names.size(), kMaxListed)), ", ") +
                           (names.size() > kMaxListed ? ", ..." : "");
  if (wanted) refuse("it has no tensor `{}`; its tensors are {}", *wanted, list);
  refuse(R"(it has {}; choose one with "tensor": {})", counted(names.size(), "tensor"), list);
}

std::vector<std::uint64_t> read_counts(const Json& list, std::string_view key) {
  std::vector<std::uint64_t> counts;
  for (const Json& item : list.items) {
    if (const auto count = parse_unsigned(item.text); count && item.kind == Json::Kind::number)
      counts.push_back(*count);
  }
  if (list.kind != Json::Kind::list || counts.size() != list.items.size())
    refuse("damaged: a tensor's {} is not a list of counts", key);
  return counts;
}

Array read_tensor(const InputFile& file, const JsonFields& tensor, ByteView data) {
  const std::string name = tensor.required("dtype", read_text).value;
  const std::optional<numeric::NamedType> type = numeric::parse_type(name.starts_with("F8_") ? name.substr(3) : name);
  if (!type) refuse("the tensor holds {}, which is no type that a buffer can have", name.substr(0, 40));
  Array array{type, size_of(type->element) * (type->is_complex ? 2 : 1), tensor.required("shape", read_counts), file};

  const std::vector<std::uint64_t> offsets = tensor.required("data_offsets", read_counts);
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
  const Json header =
      parse_strict_json("damaged header", as_text(slice(file.bytes(), sizeof size, size, "the header")));
  return read_tensor(file, {tensor_named(header, tensor), "a tensor"}, file.bytes().subspan(sizeof size + size));
}

}  // namespace cubin::data
