#include "report/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace cubin::report {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void JsonObject::put_key(std::string_view key) {
  if (text_.size() > 1) text_ += ',';
  put(key);
  text_ += ':';
}

void JsonObject::put(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    text_.append(1, '"').append(text) += '"';
  } else {
    text_ += json_string(text);
  }
}

void JsonObject::put(double number) { text_ += nlohmann::json(number).dump(); }

}  // namespace cubin::report
