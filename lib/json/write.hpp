// Writes JSON straight to text, without white space. Building a tree first would cost more, for a library with 200,000
// kernels, than reading the kernels does.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/output_file.hpp"

namespace cubin {

/// Any one value, already written as JSON.
struct JsonText {
  std::string text = "null";
};

class JsonObject;

// The overloads of append_json are the types that can be written.

/// Bytes that are not UTF-8 become U+FFFD.
void append_json(std::string& out, std::string_view text);
void append_json(std::string& out, double number);
void append_json(std::string& out, const JsonObject& object);
inline void append_json(std::string& out, const JsonText& value) { out += value.text; }

template <std::integral Integer>
void append_json(std::string& out, Integer number) {
  if constexpr (std::same_as<Integer, bool>) {
    out += number ? "true" : "false";
  } else {
    out += std::to_string(number);
  }
}

template <typename Value>
void append_json(std::string& out, const std::optional<Value>& value) {
  value ? append_json(out, *value) : append_json(out, JsonText());
}

template <typename Value>
JsonText to_json(const Value& value) {
  JsonText json{""};
  append_json(json.text, value);
  return json;
}

/// A list of `convert(item)` for each item.
template <typename Range, typename Convert = std::identity>
JsonText json_list(const Range& items, const Convert& convert = {}) {
  JsonText json{"["};
  for (const auto& item : items) {
    if (json.text.size() > 1) json.text += ',';
    append_json(json.text, convert(item));
  }
  json.text += ']';
  return json;
}

/// An object, with its keys in the order that they were added.
class JsonObject {
 public:
  template <typename Value>
  JsonObject& add(std::string_view key, const Value& value) {
    if (text_.size() > 1) text_ += ',';
    append_json(text_, key);
    append_json(text_ += ':', value);
    return *this;
  }

  [[nodiscard]] std::string text() const { return text_ + '}'; }

 private:
  friend void append_json(std::string& out, const JsonObject& object);

  std::string text_ = "{";
};

/// Writes `{"version": N, "KEY": [...]}` as the list's items arrive, one on each line.
class JsonListWriter {
 public:
  JsonListWriter(OutputFile& out, int version, std::string_view key);

  /// `item` is JSON text.
  void add(std::string_view item);

  /// A member of the object, which is written after the list.
  void add_after(std::string_view key, const JsonText& value);

  /// Closes the list and the object.
  void finish();

 private:
  OutputFile& out_;
  std::string_view separator_ = "\n";
  std::string after_;
};

}  // namespace cubin
