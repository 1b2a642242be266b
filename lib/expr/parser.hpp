// Text to a syntax tree: the expression as it was written. Names are not resolved and nothing has a type.
#pragma once

#include <string>
#include <vector>

#include "diagnostic/location.hpp"
#include "numeric/number.hpp"

namespace cubin::expr {

struct Syntax {
  enum class Kind : std::uint8_t {
    number,       ///< `value`
    name,         ///< `text`, which may have dots: "n", "final.y.q", "device.sms"
    index,        ///< text[children...]
    call,         ///< text(children...)
    unary,        ///< text children[0]
    binary,       ///< children[0] text children[1], `and` and `or` included
    comparison,   ///< A chain such as a < b <= c: children[0], then a link for each further value
    link,         ///< In a comparison: text children[0]
    conditional,  ///< children[0] if children[1] else children[2]
    generator,    ///< children[0] and then loops and filters
    loop,         ///< for text in range(children...)
    filter,       ///< if children[0]
  };

  Kind kind = Kind::number;
  std::uint32_t offset = 0;  ///< The position in the expression's text.
  std::string text{};
  std::vector<Syntax> children{};
  numeric::Number value{};
  std::uint32_t height = 1;  ///< Of the tree below and including this node.
};

/// `start` is the position of the text's first character in the spec.
Syntax parse_syntax(std::string_view text, const Location& start);

/// Parses what follows a generator's first `for`. The result's children are its loops and filters.
Syntax parse_clauses(std::string_view text, const Location& start);

}  // namespace cubin::expr
