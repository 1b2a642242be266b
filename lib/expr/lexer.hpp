#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "diagnostic/location.hpp"
#include "numeric/number.hpp"

namespace cubin::expr {

struct Token {
  enum class Kind : std::uint8_t { number, name, keyword, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;
  std::uint32_t offset = 0;
  numeric::Number value{};
};

/// The last token is `end`. `start` is the position of the text's first character.
std::vector<Token> tokenize(std::string_view text, const Location& start);

bool is_keyword(std::string_view name);

/// 0 to 7, for the names i0 to i7.
std::optional<unsigned> axis_named(std::string_view name);

}  // namespace cubin::expr
