#pragma once

#include <memory>
#include <string>
#include <vector>

#include "diagnostic/location.hpp"
#include "expr/parser.hpp"

namespace cubin::expr {

/// A number or an expression in a spec: parsed once, and then bound for each case. Cheap to copy.
class Formula {
 public:
  /// `where` is the position of the quote before the text. Throws on a syntax error.
  static Formula parse(std::string text, Location where);
  static Formula literal(const numeric::Number& value, Location where);

  /// `syntax` is a part of `text`, whose opening quote is at `where`.
  static Formula part_of(std::string text, const Location& where, Syntax syntax);

  [[nodiscard]] const std::string& text() const { return parsed_->text; }
  [[nodiscard]] const Syntax& syntax() const { return parsed_->syntax; }
  [[nodiscard]] const Location& where() const { return parsed_->where; }

  /// The position in the spec of a character of the text.
  [[nodiscard]] Location where_at(std::uint32_t offset) const { return parsed_->start.advanced(offset); }

  /// The variables that it uses, other than its own loop variables.
  [[nodiscard]] std::vector<std::string> free_names() const;

  /// The names that it reads elements of: `x` for x[k].
  [[nodiscard]] std::vector<std::string> indexed_names() const;

  /// Whether it has no index, address or generator.
  [[nodiscard]] bool is_arithmetic() const;

 private:
  struct Parsed {
    std::string text;
    Location where;
    Location start;
    Syntax syntax;
  };

  explicit Formula(Parsed parsed) : parsed_(std::make_shared<const Parsed>(std::move(parsed))) {}

  std::shared_ptr<const Parsed> parsed_;
};

/// Whether the language needs this name, so that no variable or buffer may have it.
bool is_reserved(std::string_view name);

}  // namespace cubin::expr
