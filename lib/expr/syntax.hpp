// An expression as it was written. Names are not resolved and nothing has a type.
#pragma once

#include <string>
#include <vector>

#include "numeric/number.hpp"

namespace cubin::expr {

struct Syntax {
  enum class Kind : std::uint8_t {
    number,       ///< `value`
    name,         ///< `text`, which may have a dot: "n", "final.y", "device.sms"
    index,        ///< text[children...]
    call,         ///< text(children...)
    unary,        ///< text children[0]
    binary,       ///< children[0] text children[1], `and` and `or` included
    comparison,   ///< children[0] and then links
    link,         ///< In a comparison: text children[0]
    conditional,  ///< children[0] if children[1] else children[2]
    generator,    ///< children[0] and then loops and filters
    loop,         ///< for text in range(children...)
    filter,       ///< if children[0]
  };

  Kind kind = Kind::number;
  std::uint32_t offset = 0;  ///< In the expression's text.
  std::string text{};
  std::vector<Syntax> children{};
  numeric::Number value{};
  std::uint32_t height = 1;
};

}  // namespace cubin::expr
