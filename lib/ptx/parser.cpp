#include "ptx/parser.hpp"

#include <limits>

#include "ptx/declarations.hpp"
#include "support/error.hpp"

namespace cubin::ptx {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  /// Where the last whole statement ends, once something has been declared.
  [[nodiscard]] const char* end_of_whole() const { return end_of_whole_; }

  Module parse() {
    lexer_.expect(".version");
    lexer_.expect(TokenKind::number, "a version number");
    while (!lexer_.at_end()) {
      parse_top_level();
      if (!module_.functions.empty() || !module_.variables.empty()) end_of_whole_ = lexer_.end_of_taken();
    }
    if (module_.target.empty()) refuse("truncated or damaged: the PTX has no `.target` that names an architecture");
    return std::move(module_);
  }

 private:
  void parse_top_level() {
    const bool is_extern = parse_linkage(lexer_);
    if (lexer_.accept(".target")) return parse_target();
    if (lexer_.accept(".entry")) return parse_function(true);
    if (lexer_.accept(".func")) return parse_function(false);
    if (starts_variables(lexer_.peek().text)) return add_variables(is_extern);
    if (lexer_.accept(".alias")) return parse_alias();
    if (lexer_.accept(".file")) return parse_file();
    if (lexer_.peek().text == ".loc") return lexer_.skip_line();
    if (lexer_.accept(";")) return;
    if (lexer_.accept(".address_size")) {
      if (lexer_.expect_integer() != 64) refuse("this is 32-bit PTX, which CUDA no longer runs");
    } else if (lexer_.accept(".section")) {
      while (lexer_.peek().text != "{") lexer_.take();
      lexer_.take_block();
    } else if (lexer_.accept(".pragma")) {
      skip_statement(lexer_);
    } else {
      lexer_.expected("a declaration");
    }
  }

  void add_variables(bool is_extern) {
    for (const Variable& declared : parse_variables(lexer_, is_extern)) {
      const std::vector<Variable> members = members_of(declared, module_.names);
      module_.variables.insert(module_.variables.end(), members.begin(), members.end());
    }
  }

  void parse_alias() {
    const std::string_view alias = lexer_.expect(TokenKind::word, "a function's name").text;
    lexer_.expect(",");
    module_.aliases[alias] = lexer_.expect(TokenKind::word, "a function's name").text;
    lexer_.expect(";");
  }

  void parse_target() {
    do {
      const std::string_view word = lexer_.expect(TokenKind::word, "a target").text;
      if (word.starts_with("sm_") || word.starts_with("compute_")) module_.target = word;
      module_.is_for_debugging |= word == "debug";
    } while (lexer_.accept(","));
  }

  void parse_file() {
    const std::uint64_t number = lexer_.expect_integer();
    std::string_view name = lexer_.expect(TokenKind::string, "a file's name").text;
    if (lexer_.peek().kind == TokenKind::string) name = lexer_.take().text;  // The first was its directory.
    module_.files[number] = name.substr(1, name.size() - 2);
    while (lexer_.accept(",")) lexer_.expect_integer();  // Its time and size.
  }

  void parse_function(bool is_kernel) {
    Function function;
    function.is_kernel = is_kernel;
    if (lexer_.accept(".attribute")) skip_group(lexer_, "(", ")");
    if (!is_kernel) function.results = parse_parameters();
    function.name = lexer_.expect(TokenKind::word, "a function's name").text;
    function.parameters = parse_parameters();
    while (lexer_.peek().kind == TokenKind::directive) parse_function_directive(function.directives);
    if (!lexer_.accept(";")) function.body = lexer_.take_block();
    module_.functions.push_back(std::move(function));
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
    do {
      parameters.push_back(parse_parameter(lexer_));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  void parse_function_directive(LaunchDirectives& directives) {
    const std::string_view name = lexer_.take().text;
    if (name == ".pragma") return skip_statement(lexer_);
    Extent extent{1, 1, 1};
    for (std::uint32_t& size : extent) {
      if (lexer_.peek().kind != TokenKind::number) break;
      size = static_cast<std::uint32_t>(expect_at_most(lexer_, std::numeric_limits<std::uint32_t>::max()));
      if (!lexer_.accept(",")) break;
    }
    if (name == ".maxntid") directives.maxntid = extent;
    if (name == ".reqntid") directives.reqntid = extent;
    if (name == ".reqnctapercluster") directives.reqnctapercluster = extent;
    if (name == ".maxclusterrank") directives.maxclusterrank = extent[0];
    if (name == ".explicitcluster") directives.explicitcluster = true;
    if (name == ".blocksareclusters") directives.blocksareclusters = true;
  }

  Lexer lexer_;
  Module module_;
  const char* end_of_whole_ = nullptr;
};

}  // namespace

bool looks_like_ptx(std::string_view text) {
  try {
    return Lexer(text).peek().text == ".version";
  } catch (const Error&) {
    return false;
  }
}

std::size_t length_of_module(std::string_view text) {
  Parser parser(text);
  try {
    parser.parse();
    return parser.end_of_whole() != nullptr ? text.size() : 0;
  } catch (const Error&) {
    if (parser.end_of_whole() == nullptr) return 0;
    const auto length = static_cast<std::size_t>(parser.end_of_whole() - text.data());
    return std::min(text.find_first_not_of("\r\n", length), text.size());
  }
}

Module parse_module(std::string_view text) { return Parser(text).parse(); }

}  // namespace cubin::ptx
