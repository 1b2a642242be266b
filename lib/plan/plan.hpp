// One case of a spec, with every number evaluated and every launch checked against its kernel and the device.
#pragma once

#include <memory>
#include <variant>

#include "data/source.hpp"
#include "device/device.hpp"
#include "numeric/layout.hpp"
#include "numeric/tolerance.hpp"

namespace cubin::plan {

/// An image to load, with the file that holds it.
struct Code {
  InputFile file;
  image::Image image;
  bool has_variables = true;  ///< Without any, one launch leaves nothing in it for the next.
};

/// A kernel or a variable.
struct Symbol {
  std::size_t code = 0;  ///< In Plan::code.
  std::string name;

  friend bool operator==(const Symbol&, const Symbol&) = default;
};

struct Buffer {
  numeric::Layout layout;
  Location where;
  device::MemoryKind memory = device::MemoryKind::device;
  std::optional<Symbol> variable{};  ///< The buffer is this variable of a module, not an allocation.
  std::optional<data::Source> init{};
  std::optional<data::Source> expect{};
  std::optional<expr::Expression> expect_where{};
  numeric::Tolerance tolerance{};
  bool is_mutable = false;
  bool is_complex = false;  ///< Its last axis is the real and the imaginary part.
  bool is_named = true;     ///< False for one that the spec does not list, such as Triton's scratch memory.

  [[nodiscard]] bool is_poisoned() const { return !init && !variable; }

  /// No kernel may change it.
  [[nodiscard]] bool is_input() const { return init && !expect && !is_mutable; }

  /// What it should hold is known only after the launches.
  [[nodiscard]] bool expects_from_final() const {
    const auto expressions = expect ? data::expressions_of(*expect) : std::span<const expr::Expression>();
    return (expect_where && expect_where->reads_final) ||
           std::any_of(expressions.begin(), expressions.end(), [](const auto& each) { return each.reads_final; });
  }
};

/// An argument's bytes, but for the parts that are known only once the case runs.
struct Argument {
  struct Pointer {
    std::uint64_t position = 0;  ///< In `bytes`.
    std::size_t buffer = 0;
    std::uint64_t byte_offset = 0;  ///< Modulo 2^64.
  };

  /// A number whose expression uses addresses.
  struct Computed {
    numeric::ElementType type{};
    expr::Expression expression;
  };
  struct TensorMap {
    std::size_t buffer = 0;
    device::TensorMap map;
    bool is_in_memory = false;  ///< The argument is then a pointer to it.
  };
  struct Contents {
    std::size_t buffer = 0;
  };
  struct Texture {
    std::size_t buffer = 0;
    device::TextureDescription description;
  };
  /// Any such part other than a plain pointer.
  struct Deferred {
    std::uint64_t position = 0;  ///< In `bytes`.
    std::variant<Computed, TensorMap, Contents, Texture> value;
  };

  Bytes bytes;
  std::vector<Pointer> pointers{};
  std::vector<Deferred> deferred{};
};

struct Launch {
  Location where;
  Symbol kernel;
  std::string label;  ///< The kernel's name for people.
  LaunchConfig config{};
  std::uint64_t repeat = 1;
  std::vector<Argument> arguments{};
  double flops = 0;  ///< The work of one launch, where the spec tells.
  double bytes = 0;

  /// Its arguments' deferred parts of one kind, such as Argument::Texture.
  template <typename Part>
  [[nodiscard]] std::vector<const Part*> deferred() const {
    std::vector<const Part*> parts;
    for (const Argument& argument : arguments) {
      for (const Argument::Deferred& each : argument.deferred) {
        if (const Part* const part = std::get_if<Part>(&each.value)) parts.push_back(part);
      }
    }
    return parts;
  }
};

struct Plan {
  double timeout = 0;  ///< In seconds.
  std::vector<std::shared_ptr<const Code>> code;
  std::vector<Buffer> buffers;
  std::vector<std::size_t> fill_order;  ///< Each buffer comes after those that its init reads.
  std::vector<Launch> launches;
  std::vector<expr::Expression> assertions;
  std::vector<std::string> doubts;  ///< Warnings that a kernel's name fits more than the one that is launched.
};

}  // namespace cubin::plan
