// Syntax tree to typed expression, for one case of a spec.
#pragma once

#include <map>
#include <span>

#include "expr/expression.hpp"
#include "numeric/layout.hpp"

namespace cubin::expr {

/// When an expression is evaluated, which decides what it can see.
enum class Stage : std::uint8_t {
  planning,  ///< No buffer exists yet: variables, shapes, grids.
  placing,   ///< Addresses are known: scalar arguments.
  filling,   ///< Initial contents too: `init`.
  checking,  ///< Final contents too: `expect`, `where`, `assert`.
};

/// A buffer, or a let. Expressions read a let as they do a buffer's initial contents.
struct BufferSymbol {
  numeric::Layout layout;
  bool is_poisoned = false;  ///< It has no `init`, so it has no initial contents to read.
  bool is_let = false;
  bool reads_final = false;  ///< It is a let that is computed from results.

  /// If it is the bytes that fields are packed into: the bits of one record, or 4 for four-bit elements. Such a buffer
  /// has an address, and its fields have the values.
  std::uint64_t packed_bits = 0;
  std::optional<std::size_t> storage{};            ///< For a field: the buffer that it is packed into.
  std::uint64_t alignment = size_of(layout.type);  ///< Of an element or a record.

  /// What an offset into the buffer counts.
  [[nodiscard]] std::uint64_t element_bits() const {
    return packed_bits != 0 ? packed_bits : std::uint64_t{8} * size_of(layout.type);
  }

  /// Whether it is a let without a shape, which is read by its name alone.
  [[nodiscard]] bool is_single_value() const { return is_let && layout.shape.empty(); }
};

/// The variable of a loop of launches.
struct LoopVariable {
  std::string name;
  numeric::Integer value;
};

/// What the names in a case's expressions stand for.
struct Symbols {
  /// The variables, and the device's properties under names such as "device.sms". Variables are computed on demand, so
  /// one that the expression does not use may have no value yet.
  std::map<std::string, std::optional<numeric::Number>, std::less<>> constants;
  std::vector<BufferSymbol> buffers;
  std::vector<LoopVariable> iteration{};  ///< From the outermost in. They hide other names, as a generator's do.

  [[nodiscard]] const LoopVariable* find_loop_variable(std::string_view name) const {
    const auto found = std::find_if(iteration.rbegin(), iteration.rend(),
                                    [&](const LoopVariable& variable) { return variable.name == name; });
    return found != iteration.rend() ? &*found : nullptr;
  }
};

/// Resolves names and checks types. `subject` is the buffer that `i`, `i0`, ... run over, if any.
Expression bind(const Formula& formula, const Symbols& symbols, Stage stage,
                std::optional<std::size_t> subject = std::nullopt);

/// Sets Node::locals throughout a tree, and returns the root's. `bind` has done so for its own.
LocalSet record_locals(Node& node);

}  // namespace cubin::expr
