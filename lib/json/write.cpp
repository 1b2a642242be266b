#include "json/write.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/format.hpp"

namespace cubin {

void append_json(std::string& out, std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out.append(1, '"').append(text) += '"';
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

void append_json(std::string& out, double number) { out += nlohmann::json(number).dump(); }

void append_json(std::string& out, const JsonObject& object) { out.append(object.text_) += '}'; }

JsonListWriter::JsonListWriter(OutputFile& out, int version, std::string_view key) : out_(out) {
  out_.write(formatted(R"({{"version": {}, "{}": [)", version, key));
}

void JsonListWriter::add(std::string_view item) {
  out_.write(std::exchange(separator_, ",\n"));
  out_.write(item);
}

void JsonListWriter::add_after(std::string_view key, const JsonText& value) {
  after_ += formatted(R"(, "{}": {})", key, value.text);
}

void JsonListWriter::finish() { out_.write(formatted("\n]{}}}\n", after_)); }

}  // namespace cubin
