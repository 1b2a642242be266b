#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/syntax.hpp"

namespace cubin::ptx {

enum class TokenKind : std::uint8_t {
  word,       ///< A name, or an opcode with its modifiers: `%r1`, `%tid.x`, `ld.shared::cta.f32`.
  directive,  ///< One dot and a name: `.entry`, `.u64`.
  number,     ///< A literal, or `WARP_SZ`.
  string,     ///< With its quotes.
  symbol,     ///< Punctuation, or an operator such as `<<`.
  end,
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;
  std::uint32_t line = 0;
};

/// Splits PTX into tokens on demand, one ahead, dropping comments. Errors start with the line number.
class Lexer {
 public:
  explicit Lexer(std::string_view text, std::uint32_t first_line = 1);

  [[nodiscard]] const Token& peek() const { return next_; }
  [[nodiscard]] Token peek_second() const;
  [[nodiscard]] bool at_end() const { return next_.kind == TokenKind::end; }

  /// Where the last token that was taken ends.
  [[nodiscard]] const char* end_of_taken() const { return end_of_taken_; }

  /// Throws at the end of the text, which means that the file is truncated.
  Token take();

  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);

  void expect(std::string_view text);
  Token expect(TokenKind kind, std::string_view what);

  /// Takes an integer literal in any of PTX's bases.
  std::uint64_t expect_integer();

  /// Takes `{` and everything up to its `}`. It skips the text without tokenising it, as bodies are most of a module.
  Excerpt take_block();

  /// Takes the rest of the next token's line, for the directives that end without a semicolon.
  void skip_line();

  /// Throws an error that says `what` was expected instead of the next token.
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void scan();
  void skip_space_and_comments();
  void skip_plain_text();
  [[nodiscard]] std::size_t length_of_word() const;
  [[nodiscard]] std::size_t length_of_directive() const;
  [[nodiscard]] std::size_t length_of_number() const;
  [[nodiscard]] std::size_t length_of_string() const;

  std::string_view rest_;
  std::uint32_t line_;
  Token next_;
  const char* end_of_taken_ = nullptr;
};

}  // namespace cubin::ptx
