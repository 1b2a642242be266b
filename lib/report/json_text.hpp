// Writes JSON straight to text. A tree of values for each of a library's 200,000 kernels would cost more than reading
// them does.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace cubin::report {

/// In quotes. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

/// An object on one line, with its keys in the order that they were added.
class JsonObject {
 public:
  /// A value is text, a number, a bool, an object, or an optional one of these, which is null if empty.
  template <typename Value>
  JsonObject& add(std::string_view key, const Value& value) {
    put_key(key);
    put(value);
    return *this;
  }

  template <typename Range, typename Convert = std::identity>
  JsonObject& add_list(std::string_view key, const Range& items, const Convert& convert = {}) {
    put_key(key);
    text_ += '[';
    for (const auto& item : items) {
      if (text_.back() != '[') text_ += ',';
      put(convert(item));
    }
    text_ += ']';
    return *this;
  }

  [[nodiscard]] std::string text() const { return text_ + '}'; }

 private:
  void put_key(std::string_view key);
  void put(std::string_view text);
  void put(double number);
  void put(const JsonObject& object) { text_.append(object.text_) += '}'; }

  template <std::integral Integer>
  void put(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      text_ += number ? "true" : "false";
    } else {
      text_ += std::to_string(number);
    }
  }

  template <typename Value>
  void put(const std::optional<Value>& value) {
    if (value) return put(*value);
    text_ += "null";
  }

  std::string text_ = "{";
};

}  // namespace cubin::report
