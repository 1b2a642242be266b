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
  using Sizes = Located<std::vector<Formula>>;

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
    bool is_packed = false;
  };
  /// A buffer's bytes, by value.
  struct Contents {
    std::string buffer;
  };
  /// Some of a buffer's elements, seen as a strided array.
  struct View {
    std::string buffer;
    std::optional<Text> type;
    std::optional<Sizes> shape;
    std::optional<Sizes> strides;
    std::optional<Formula> offset;
  };
  struct TensorMap {
    View view;
    Sizes box;
    std::optional<Sizes> element_strides;
    std::optional<Formula> swizzle;
    std::optional<Formula> interleave;
    std::optional<Formula> l2_promotion;
    std::optional<Text> fill;
    std::optional<Text> memory;
  };
  /// One of Triton's tensor descriptors, which stands for several arguments.
  struct Descriptor {
    View view;
    std::optional<Sizes> box;  ///< Triton's block shape. Only source needs it.
    std::optional<Text> fill;
  };
  struct Texture {
    std::string buffer;
    std::optional<Formula> channels;
    std::optional<Formula> layered;
    std::optional<Formula> normalized;
    std::optional<Text> filter;
    std::optional<Located<std::vector<Text>>> address;
    std::optional<Text> read;
    std::optional<Text> memory;
  };
  /// Always refused, but only the kernel's signature can tell which type to suggest.
  struct Untyped {
    std::string spelling;  ///< As JSON.
  };

  Location where;
  std::variant<Null, Pointer, Numbers, Struct, Bytes, Contents, TensorMap, Descriptor, Texture, Untyped> value;
  std::optional<Formula> align{};
};

}  // namespace cubin::spec
