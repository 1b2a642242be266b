#include "ptx/parser.hpp"

#include <algorithm>
#include <limits>

#include "ptx/lexer.hpp"
#include "support/error.hpp"

namespace cubin::ptx {
namespace {

// No GPU has this much memory, and sums of sizes under it cannot overflow.
constexpr std::uint64_t kMaxElements = std::uint64_t{1} << 44;

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".reg") return Space::reg;
  if (directive == ".param") return Space::param;
  if (directive == ".local") return Space::local;
  if (directive == ".shared") return Space::shared;
  if (directive == ".const") return Space::constant;
  if (directive == ".global") return Space::global;
  return std::nullopt;
}

Excerpt excerpt_between(const Token& first, const Token& last) {
  return {{first.text.data(), last.text.data() + last.text.size()}, first.line};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Module parse() {
    lexer_.expect(".version");
    module_.version = lexer_.expect(TokenKind::number, "a version number").text;
    while (!lexer_.at_end()) parse_top_level();
    if (module_.target.empty()) refuse("truncated or damaged: the PTX has no `.target` that names an architecture");
    return std::move(module_);
  }

 private:
  void parse_top_level() {
    bool is_extern = false;
    while (lexer_.peek().text == ".extern" || lexer_.peek().text == ".visible" || lexer_.peek().text == ".weak" ||
           lexer_.peek().text == ".common") {
      is_extern |= lexer_.take().text == ".extern";
    }
    if (lexer_.accept(".target")) return parse_target();
    if (lexer_.accept(".entry")) return parse_function(true);
    if (lexer_.accept(".func")) return parse_function(false);
    if (space_named(lexer_.peek().text)) return parse_variables(module_.variables, is_extern);
    if (lexer_.peek().text == ".file" || lexer_.peek().text == ".loc") return lexer_.skip_line();
    if (lexer_.accept(";")) return;
    if (lexer_.accept(".address_size")) {
      if (lexer_.expect_integer() != 64) refuse("this is 32-bit PTX, which CUDA no longer runs");
    } else if (lexer_.accept(".section")) {
      while (lexer_.peek().text != "{") lexer_.take();
      skip_group("{", "}");
    } else if (lexer_.accept(".pragma") || lexer_.accept(".alias")) {
      skip_statement();
    } else {
      lexer_.expected("a declaration");
    }
  }

  void parse_target() {
    do {
      const std::string_view word = lexer_.expect(TokenKind::word, "a target").text;
      if (word.starts_with("sm_") || word.starts_with("compute_")) module_.target = word;
    } while (lexer_.accept(","));
  }

  void parse_function(bool is_kernel) {
    Function function;
    function.is_kernel = is_kernel;
    if (lexer_.accept(".attribute")) skip_group("(", ")");
    if (!is_kernel) function.results = parse_parameters();
    function.name = lexer_.expect(TokenKind::word, "a function's name").text;
    function.parameters = parse_parameters();
    while (lexer_.peek().kind == TokenKind::directive) parse_function_directive(function.directives);
    if (!lexer_.accept(";")) parse_body(function);
    module_.functions.push_back(std::move(function));
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
    do {
      parameters.push_back(parse_declarator(parse_qualifiers()));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  void parse_function_directive(LaunchDirectives& directives) {
    const std::string_view name = lexer_.take().text;
    if (name == ".pragma") return skip_statement();
    Extent extent{1, 1, 1};
    for (std::uint32_t& size : extent) {
      if (lexer_.peek().kind != TokenKind::number) break;
      size = static_cast<std::uint32_t>(expect_at_most(std::numeric_limits<std::uint32_t>::max()));
      if (!lexer_.accept(",")) break;
    }
    if (name == ".maxntid") directives.maxntid = extent;
    if (name == ".reqntid") directives.reqntid = extent;
    if (name == ".reqnctapercluster") directives.reqnctapercluster = extent;
    if (name == ".maxclusterrank") directives.maxclusterrank = extent[0];
    if (name == ".explicitcluster") directives.explicitcluster = true;
    if (name == ".blocksareclusters") directives.blocksareclusters = true;
  }

  void parse_body(Function& function) {
    const Token open = lexer_.peek();
    lexer_.expect("{");
    Token token = open;
    for (std::size_t depth = 1; depth != 0;) {
      // After a word, `.shared` is an instruction's modifier that was written with a space.
      if (lexer_.peek().text == ".shared" && token.kind != TokenKind::word && token.kind != TokenKind::directive) {
        parse_variables(function.shared_variables, false);
        continue;
      }
      token = lexer_.take();
      if (token.text == "{") ++depth;
      if (token.text == "}") --depth;
      if (token.kind == TokenKind::word && token.text.find_first_of("%.") == std::string_view::npos) {
        function.mentioned.push_back(token.text);
      }
    }
    function.body = excerpt_between(open, token);
    std::vector<std::string_view>& words = function.mentioned;
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
  }

  void parse_variables(std::vector<Variable>& variables, bool is_extern) {
    Variable common = parse_qualifiers();
    common.is_extern = is_extern;
    do {
      variables.push_back(parse_declarator(common));
      if (lexer_.accept("=")) parse_initializer(variables.back());
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  /// Everything before a variable's name: `.param .u64 .ptr .global .align 16`.
  Variable parse_qualifiers() {
    Variable variable;
    const std::optional<Space> space = space_named(lexer_.peek().text);
    if (!space) lexer_.expected("a state space such as `.param`");
    variable.space = *space;
    lexer_.take();
    while (lexer_.peek().kind == TokenKind::directive) {
      if (const auto type = find_type(lexer_.peek().text.substr(1))) {
        variable.type = *type;
        lexer_.take();
      } else if (lexer_.accept(".align")) {
        const std::uint64_t alignment = expect_at_most(kMaxElements);
        if (!variable.is_pointer) variable.alignment = alignment;  // After `.ptr` it describes the pointee.
      } else if (lexer_.accept(".ptr")) {
        variable.is_pointer = true;
        if (space_named(lexer_.peek().text)) lexer_.take();
      } else if (lexer_.accept(".attribute")) {
        skip_group("(", ")");
      } else if (lexer_.peek().text == ".v2" || lexer_.peek().text == ".v4" || lexer_.peek().text == ".v8") {
        variable.count = static_cast<std::uint64_t>(lexer_.take().text.back() - '0');
        variable.is_scalar = false;
      } else {
        lexer_.expected("a type");
      }
    }
    if (variable.type.size == 0) lexer_.expected("a type");
    variable.alignment = std::max(variable.alignment, variable.size());
    return variable;
  }

  Variable parse_declarator(Variable variable) {
    variable.name = lexer_.expect(TokenKind::word, "a variable's name").text;
    while (lexer_.accept("[")) {
      variable.is_scalar = false;
      const std::uint64_t limit = kMaxElements / std::max<std::uint64_t>(variable.count, 1);
      variable.count *= lexer_.peek().text == "]" ? 0 : expect_at_most(limit);
      lexer_.expect("]");
    }
    return variable;
  }

  void parse_initializer(Variable& variable) {
    const Token first = lexer_.peek();
    Token last = first;
    std::uint64_t commas = 0;
    for (std::int64_t depth = 0; depth > 0 || (lexer_.peek().text != "," && lexer_.peek().text != ";");) {
      last = lexer_.take();
      if (last.text == "{" || last.text == "(") ++depth;
      if (last.text == "}" || last.text == ")") --depth;
      if (last.text == ",") ++commas;
    }
    variable.initializer = excerpt_between(first, last);
    if (variable.count == 0) variable.count = commas + 1;
  }

  std::uint64_t expect_at_most(std::uint64_t limit) {
    const std::uint32_t line = lexer_.peek().line;
    const std::uint64_t value = lexer_.expect_integer();
    if (value > limit) refuse("line {}: {} is too large here", line, value);
    return value;
  }

  void skip_group(std::string_view open, std::string_view close) {
    lexer_.expect(open);
    for (std::size_t depth = 1; depth != 0;) {
      const std::string_view text = lexer_.take().text;
      if (text == open) ++depth;
      if (text == close) --depth;
    }
  }

  void skip_statement() {
    while (!lexer_.accept(";")) lexer_.take();
  }

  Lexer lexer_;
  Module module_;
};

}  // namespace

bool looks_like_ptx(std::string_view text) {
  try {
    return Lexer(text).peek().text == ".version";
  } catch (const Error&) {
    return false;
  }
}

Module parse_module(std::string_view text) { return Parser(text).parse(); }

}  // namespace cubin::ptx
