#include "expr/typing.hpp"

#include <algorithm>
#include <array>

#include "diagnostic/suggestion.hpp"
#include "numeric/type_names.hpp"
#include "support/text.hpp"

namespace cubin::expr {
namespace {

/// What an operator gives for operands of one type.
enum class Result : std::uint8_t { undefined, unchanged, integer, real };

template <Op Operator, typename Operand>
constexpr Result result_of() {
  using Value = decltype(operate<Operator>(std::declval<Int64Arithmetic&>(), {}, Operand()));
  if (std::is_same_v<Value, Undefined>) return Result::undefined;
  if (std::is_same_v<Value, Unchanged>) return Result::unchanged;
  return kIsReal<Value> ? Result::real : Result::integer;
}

struct Signature {
  Op op;
  std::string_view spelling;
  std::size_t arity;
  Result on_integers;
  Result on_reals;
};

/// The rows of the operator table, indexed by Op.
#define CUBIN_SIGNATURE(name, spelling, arity, ...) \
  Signature{Op::name, spelling, arity, result_of<Op::name, Int64>(), result_of<Op::name, double>()},
constexpr std::array kSignatures{CUBIN_OPERATORS(CUBIN_SIGNATURE)};
#undef CUBIN_SIGNATURE

template <typename Value>
struct Named {
  std::string_view name;
  Value value;
};

template <typename Value, std::size_t Size>
std::optional<Value> find(const std::array<Named<Value>, Size>& table, std::string_view name) {
  for (const Named<Value>& entry : table) {
    if (entry.name == name) return entry.value;
  }
  return std::nullopt;
}

constexpr auto kRelations = std::to_array<Named<unsigned>>({{"<", kLess},
                                                            {"<=", kLess | kEqual},
                                                            {">", kGreater},
                                                            {">=", kGreater | kEqual},
                                                            {"==", kEqual},
                                                            {"!=", kLess | kGreater | kUnordered}});
constexpr auto kReductions = std::to_array<Named<Op>>({{"sum", Op::sum_over},
                                                       {"min", Op::min_over},
                                                       {"max", Op::max_over},
                                                       {"all", Op::all_over},
                                                       {"any", Op::any_over}});

std::vector<std::string> function_names() {
  std::vector<std::string> names{"cdiv", "address"};
  for (const Signature& row : kSignatures) {
    if (!row.spelling.empty() && is_letter(row.spelling[0]) && row.op != Op::logical_not &&
        !find(kReductions, row.spelling))
      names.emplace_back(row.spelling);
  }
  for (const auto& entry : kReductions) names.emplace_back(entry.name);
  for (const std::string& type : numeric::type_names()) names.push_back(type);
  return names;
}

template <typename... Operands>
Node make(Op op, Type type, std::uint32_t offset, Operands... operands) {
  Node node{op, type, offset};
  (node.operands.push_back(std::move(operands)), ...);
  return node;
}

Node as_real(Node node) {
  if (node.type == Type::real) return node;
  if (node.op == Op::constant) return make_constant(numeric::to_double(node.value), node.offset);
  const std::uint32_t offset = node.offset;
  return make(Op::to_real, Type::real, offset, std::move(node));
}

/// Gives the node the common type of its operands from `first` on, converting them to it.
Node unified(Node node, std::ptrdiff_t first = 0) {
  const auto begin = node.operands.begin() + first;
  if (std::any_of(begin, node.operands.end(), [](const Node& operand) { return operand.type == Type::real; })) {
    node.type = Type::real;
    std::for_each(begin, node.operands.end(), [](Node& operand) { operand = as_real(std::move(operand)); });
  }
  return node;
}

/// `arity` tells `-a` from `a - b`.
std::optional<Op> find_operator(std::string_view spelling, std::optional<std::size_t> arity = std::nullopt) {
  for (const Signature& row : kSignatures) {
    if (row.spelling == spelling && row.arity == arity.value_or(row.arity)) return row.op;
  }
  return std::nullopt;
}

const Signature& signature_of(Op op) { return kSignatures.at(static_cast<std::size_t>(op)); }

/// Types a node of the operator table, and converts its operands. `name` is for the error message.
Node typed(Node node, std::string_view name) {
  const Signature& row = signature_of(node.op);
  if (row.on_integers == Result::undefined) node.operands[0] = as_real(std::move(node.operands[0]));
  node = unified(std::move(node));
  const Result result = node.operands[0].type == Type::real ? row.on_reals : row.on_integers;
  if (result == Result::undefined) {
    if (row.arity == 1) refuse("{} takes an integer, but this is a float", name);
    refuse("{} takes integers, but one side is a float{}", name, node.op == Op::bit_xor ? "; a power is **" : "");
  }
  if (result == Result::unchanged) return std::move(node.operands[0]);
  node.type = result == Result::real ? Type::real : Type::integer;
  return node;
}

/// The type in a name such as `from_bits_f16`.
std::optional<ElementType> type_after(std::string_view prefix, std::string_view function) {
  if (!function.starts_with(prefix)) return std::nullopt;
  const std::optional<numeric::NamedType> type = numeric::parse_type(function.substr(prefix.size()));
  if (!type || type->is_complex || (!prefix.empty() && !is_float(type->element))) return std::nullopt;
  return type->element;
}

/// The node for a call, without its operands.
Node function_node(const std::string& function) {
  if (const auto op = find_operator(function)) return {.op = *op};  // First, as `int` and `float` are C types too.
  if (const auto type = type_after("", function))
    return {.op = is_float(*type) ? Op::float_cast : Op::integer_cast, .element = *type};
  if (const auto type = type_after("bits_", function)) return {.op = Op::to_bits, .element = *type};
  if (const auto type = type_after("from_bits_", function)) return {.op = Op::from_bits, .element = *type};
  if (function == "pow") refuse("there is no function `pow`; write a ** b");
  if (function == "range") refuse("`range` belongs in a generator, as in sum(x[k] for k in range(n))");
  refuse("there is no function `{}`{}", function, suggestion(function, function_names(), "functions"));
}

}  // namespace

Node make_constant(const numeric::Number& value, std::uint32_t offset) {
  return {.type = std::holds_alternative<double>(value) ? Type::real : Type::integer, .offset = offset, .value = value};
}

Node make_unary(std::string_view symbol, Node operand, std::uint32_t offset) {
  const Op op = find_operator(symbol, 1).value();
  return typed(make(op, Type::integer, offset, std::move(operand)), formatted("`{}`", symbol));
}

Node make_binary(std::string_view symbol, Node left, Node right, std::uint32_t offset) {
  const std::optional<Op> op = find_operator(symbol, 2);
  const Op connective = symbol == "and" ? Op::logical_and : Op::logical_or;
  Node node = make(op.value_or(connective), Type::integer, offset, std::move(left), std::move(right));
  if (!op) return unified(std::move(node));
  node = typed(std::move(node), formatted("`{}`", symbol));
  const bool squares = node.op == Op::power && node.operands[1].op == Op::constant &&
                       node.operands[1].value == numeric::Number(2.0);  // The usual power, and by far the cheapest.
  if (squares) return make(Op::square, Type::real, offset, std::move(node.operands[0]));
  return node;
}

Node make_link(std::string_view symbol, Node operand, std::uint32_t offset) {
  Node link = make(Op::link, Type::integer, offset, std::move(operand));
  link.slot = find(kRelations, symbol).value();
  return link;
}

Node make_select(Node condition, Node then, Node otherwise, std::uint32_t offset) {
  return unified(make(Op::select, Type::integer, offset, std::move(condition), std::move(then), std::move(otherwise)),
                 1);
}

Node make_allowance(Node value) {
  const std::uint32_t offset = value.offset;
  return make(Op::allowance, Type::real, offset, as_real(std::move(value)));
}

Node make_call(const std::string& function, std::vector<Node> arguments, std::uint32_t offset) {
  const std::size_t count = arguments.size();
  const bool is_variadic = function == "min" || function == "max";
  if (is_variadic && count < 2) refuse("{} takes a generator, or two or more arguments", function);
  if (!is_variadic && find(kReductions, function))
    refuse("{0} takes a generator, as in {0}(x[k] for k in range(n))", function);
  if (function == "cdiv") {  // -(-a // b)
    if (count != 2) refuse("cdiv takes 2 arguments, but got {}", count);
    Node negated = make_unary("-", std::move(arguments[0]), offset);
    return make_unary("-", make_binary("//", std::move(negated), std::move(arguments[1]), offset), offset);
  }
  Node call = function_node(function);
  const std::size_t arity = signature_of(call.op).arity;
  if (!is_variadic && count != arity) refuse("{} takes {}, but got {}", function, counted(arity, "argument"), count);
  if (call.op == Op::integer_cast && call.element == ElementType::boolean)
    return make_unary("not", make_unary("not", std::move(arguments[0]), offset), offset);
  call.offset = offset;
  call.operands = std::move(arguments);
  return typed(std::move(call), function);
}

Node make_reduction(const std::string& function, Node loop, std::uint32_t offset) {
  const std::optional<Op> op = find(kReductions, function);
  if (!op) refuse("only sum, min, max, all and any take a generator");
  const Type type = op == Op::all_over || op == Op::any_over ? Type::integer : loop.type;
  return make(*op, type, offset, std::move(loop));
}

}  // namespace cubin::expr
