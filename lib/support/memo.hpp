#pragma once

#include <map>
#include <variant>

#include "support/error.hpp"

namespace cubin {

/// Computes the value for each key once. Errors are kept too, so that a sweep does not compile the same broken source a
/// thousand times.
template <typename Key, typename Value>
class Memo {
 public:
  template <typename Make>
  const Value& get(const Key& key, const Make& make) {
    auto found = outcomes_.find(key);
    if (found == outcomes_.end()) {
      try {
        found = outcomes_.emplace(key, make()).first;
      } catch (const Shortage&) {
        throw;
      } catch (const Error& error) {
        found = outcomes_.emplace(key, error).first;
      }
    }
    if (const auto* const error = std::get_if<Error>(&found->second)) throw Error(*error);
    return std::get<Value>(found->second);
  }

 private:
  std::map<Key, std::variant<Value, Error>> outcomes_;
};

}  // namespace cubin
