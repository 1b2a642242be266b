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

struct BufferSymbol {
  numeric::Layout layout;
  bool is_poisoned = false;
};

/// What the names in a case's expressions stand for.
struct Symbols {
  /// The variables, and the device's figures under names such as "device.sms". One that the expression at hand does not
  /// use may be without a value.
  std::map<std::string, std::optional<numeric::Number>, std::less<>> constants;
  std::vector<BufferSymbol> buffers;
};

/// Resolves names and checks types. `subject` is the buffer that `i`, `i0`, ... run over, if any.
Expression bind(const Formula& formula, const Symbols& symbols, Stage stage,
                std::optional<std::size_t> subject = std::nullopt);

}  // namespace cubin::expr
