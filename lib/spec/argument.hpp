// A launch's argument as it was written.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/formula.hpp"
#include "support/bytes.hpp"

namespace cubin::spec {

using expr::Formula;

/// Text in which `${name}` stands for a variable's value.
using Text = Located<std::string>;

struct ValueList {
  std::vector<std::uint64_t> shape;  ///< How it is nested.
  std::vector<Formula> items;
};

struct Argument {
  struct Null {};
  struct Pointer {
    std::string buffer;
    std::optional<Formula> offset;
  };
  /// A scalar, an array or a complex number.
  struct Numbers {
    Text type;
    ValueList values;
  };
  struct Struct {
    std::vector<Argument> fields;
  };
  struct TensorMap {
    std::string buffer;
    Located<std::vector<Formula>> box;
    std::optional<Formula> swizzle;
  };
  /// Always refused, but only the kernel's signature can tell which type to suggest.
  struct Untyped {
    std::string spelling;  ///< As JSON.
  };

  Location where;
  std::variant<Null, Pointer, Numbers, Struct, Bytes, TensorMap, Untyped> value;
  std::optional<Formula> align{};
};

}  // namespace cubin::spec
