// The statements of one function. They are parsed only for functions that will run.
#pragma once

#include <unordered_map>

#include "ptx/constants.hpp"

namespace cubin::ptx {

struct Operand {
  enum class Kind : std::uint8_t {
    name,  ///< `name`, `!name` or `name + constant`. The name `_` discards a result.
    constant,
    address,  ///< [name + constant]; the name may be empty. Further `items` are a texture's or tensor's coordinates.
    element,  ///< name[items[0] + constant], in an array. There may be no item.
    minus,    ///< -name, which only vmad takes.
    vector,   ///< {items}, or a vector register.
    list,     ///< (items)
    pair,     ///< items[0] | items[1]
  };

  Kind kind = Kind::name;
  std::string_view name{};
  Constant constant{};
  bool is_negated = false;
  std::vector<Operand> items{};
};

/// A line of the source that the PTX was compiled from. Line 0 means that none is known.
struct SourceLine {
  std::uint64_t file = 0;
  std::uint64_t line = 0;
};

struct Statement {
  std::string_view text;                    ///< "ld.global.f32"
  std::string_view opcode;                  ///< "ld"
  std::vector<std::string_view> modifiers;  ///< {"global", "f32"}
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  std::size_t scope = 0;
  std::uint32_t line = 0;
  SourceLine source;
  SourceLine inlined_at;  ///< The outermost call, if `source` is in an inlined function.
};

/// What one pair of braces declares. Scope 0 is the function's, and is its own parent.
struct Scope {
  std::size_t parent = 0;
  std::unordered_map<std::string_view, Variable> variables{};
  std::unordered_map<std::string_view, Variable> families{};   ///< By prefix: `%r` for `%r<4>`.
  std::unordered_map<std::string_view, std::size_t> labels{};  ///< The index of the statement that follows.
  std::unordered_map<std::string_view, std::vector<std::string_view>> branch_tables{};
};

struct Body {
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
  std::vector<Operand> results;  ///< The function's own, as a statement would name them. So are its parameters.
  std::vector<Operand> parameters;
  std::vector<std::string_view> prototypes;  ///< The functions that it declares.
  Names names;

  /// The declaration that a name refers to from a scope, or null.
  [[nodiscard]] const Variable* find_variable(std::size_t scope, std::string_view name) const;

  /// The statements that a `bra` or `brx.idx` may go to. Empty for any other statement.
  [[nodiscard]] std::vector<std::size_t> targets_of(const Statement& statement) const;
};

/// The function's parameters and results are declared in scope 0. Each register has one name in the result: a vector
/// register `v` becomes the scalar registers {v.x, v.y}, and `v.r` becomes `v.x`. Only registers remain families.
Body parse_body(const Function& function);

}  // namespace cubin::ptx
