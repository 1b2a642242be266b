#include "compiler/encoding.hpp"

#include "support/bytes.hpp"

namespace cubin::compiler {

std::string encode_texts(std::span<const std::string> texts) {
  std::string encoded;
  for (const std::string& text : texts) encoded.append(as_text(bytes_of(std::uint64_t{text.size()}))).append(text);
  return encoded;
}

std::vector<std::string> decode_texts(std::string_view encoded) {
  const std::vector<std::string_view> texts = view_texts(encoded);
  return {texts.begin(), texts.end()};
}

std::vector<std::string_view> view_texts(std::string_view encoded) {
  std::vector<std::string_view> texts;
  for (ByteView rest = as_bytes(encoded); !rest.empty();) {
    const ByteView text = slice(rest, sizeof(std::uint64_t), read_at<std::uint64_t>(rest, 0, "a length"), "a text");
    texts.emplace_back(as_text(text));
    rest = rest.subspan(sizeof(std::uint64_t) + text.size());
  }
  return texts;
}

std::string encode_output(const Output& output) {
  std::vector<std::string> texts{std::string(as_text(output.cubin)), output.ptx, output.log};
  for (const auto& [expression, symbol] : output.symbols) texts.insert(texts.end(), {expression, symbol});
  return encode_texts(texts);
}

Output decode_output(std::string_view encoded) {
  std::vector<std::string> texts = decode_texts(encoded);
  Output output;
  append(output.cubin, as_bytes(texts.at(0)));
  output.ptx = std::move(texts.at(1));
  output.log = std::move(texts.at(2));
  for (std::size_t index = 3; index < texts.size(); index += 2) output.symbols[texts[index]] = texts.at(index + 1);
  return output;
}

}  // namespace cubin::compiler
