#include "expr/operations.hpp"

#include <algorithm>
#include <array>

#include "diagnostic/suggestion.hpp"
#include "numeric/type_names.hpp"

namespace cubin::expr {
namespace {

using numeric::ElementType;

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

constexpr auto kArithmetic = std::to_array<Named<Op>>({{"+", Op::add},
                                                       {"-", Op::subtract},
                                                       {"*", Op::multiply},
                                                       {"/", Op::divide},
                                                       {"//", Op::floor_divide},
                                                       {"%", Op::remainder},
                                                       {"**", Op::power},
                                                       {"and", Op::logical_and},
                                                       {"or", Op::logical_or}});
constexpr auto kBitwise = std::to_array<Named<Op>>(
    {{"&", Op::bit_and}, {"|", Op::bit_or}, {"^", Op::bit_xor}, {"<<", Op::shift_left}, {">>", Op::shift_right}});
constexpr auto kRelations = std::to_array<Named<unsigned>>({{"<", kLess},
                                                            {"<=", kLess | kEqual},
                                                            {">", kGreater},
                                                            {">=", kGreater | kEqual},
                                                            {"==", kEqual},
                                                            {"!=", kLess | kGreater | kUnordered}});
constexpr auto kMath = std::to_array<Named<Op>>({{"sqrt", Op::sqrt},
                                                 {"exp", Op::exp},
                                                 {"exp2", Op::exp2},
                                                 {"log", Op::log},
                                                 {"log2", Op::log2},
                                                 {"sin", Op::sin},
                                                 {"cos", Op::cos},
                                                 {"tanh", Op::tanh},
                                                 {"erf", Op::erf}});
constexpr auto kRoundings = std::to_array<Named<Op>>({{"floor", Op::floor}, {"ceil", Op::ceil}, {"int", Op::truncate}});
constexpr auto kReductions = std::to_array<Named<Op>>({{"sum", Op::sum_over},
                                                       {"min", Op::least_over},
                                                       {"max", Op::greatest_over},
                                                       {"all", Op::all_over},
                                                       {"any", Op::any_over}});

std::vector<std::string> function_names() {
  std::vector<std::string> names{"abs", "cdiv", "float", "isnan", "address"};
  for (const auto& entry : kMath) names.emplace_back(entry.name);
  for (const auto& entry : kRoundings) names.emplace_back(entry.name);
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

Node make_cast(ElementType element, Node operand, std::uint32_t offset) {
  if (element == ElementType::boolean) return make_unary("not", make_unary("not", std::move(operand), offset), offset);
  if (!is_float(element) && operand.type == Type::real)
    operand = make(Op::truncate, Type::integer, offset, std::move(operand));
  Node cast = make(Op::cast, is_float(element) ? Type::real : Type::integer, offset, std::move(operand));
  cast.element = element;
  return cast;
}

/// The type in a name such as `from_bits_f16`.
std::optional<ElementType> type_after(std::string_view prefix, std::string_view function) {
  if (!function.starts_with(prefix)) return std::nullopt;
  const std::optional<numeric::NamedType> type = numeric::parse_type(function.substr(prefix.size()));
  if (!type || type->is_complex || (!prefix.empty() && !is_float(type->element))) return std::nullopt;
  return type->element;
}

/// Empty if there is no such function of one argument.
std::optional<Node> make_call_of_one(const std::string& function, Node argument, std::uint32_t offset) {
  const Type type = argument.type;
  if (const auto op = find(kMath, function)) return make(*op, Type::real, offset, as_real(std::move(argument)));
  if (const auto op = find(kRoundings, function)) {
    return type == Type::integer ? std::move(argument) : make(*op, Type::integer, offset, std::move(argument));
  }
  if (function == "float") return as_real(std::move(argument));  // Python's, as `int` is: not the C type.
  if (function == "abs") return make(Op::absolute, type, offset, std::move(argument));
  if (function == "isnan") return make(Op::is_nan, Type::integer, offset, as_real(std::move(argument)));
  if (const auto element = type_after("", function)) return make_cast(*element, std::move(argument), offset);

  const auto packed = type_after("bits_", function);
  const auto unpacked = type_after("from_bits_", function);
  if (!packed && !unpacked) return std::nullopt;
  if (unpacked && type == Type::real) refuse("{} takes an integer, but this is a float", function);
  Node node =
      make(packed ? Op::to_bits : Op::from_bits, packed ? Type::integer : Type::real, offset, std::move(argument));
  node.element = packed ? *packed : *unpacked;
  return node;
}

[[noreturn]] void refuse_unknown_function(const std::string& function) {
  if (function == "pow") refuse("there is no function `pow`; write a ** b");
  if (function == "range") refuse("`range` belongs in a generator, as in sum(x[k] for k in range(n))");
  refuse("there is no function `{}`{}", function, suggestion(function, function_names(), "functions"));
}

}  // namespace

Node make_constant(const numeric::Number& value, std::uint32_t offset) {
  return {.type = std::holds_alternative<double>(value) ? Type::real : Type::integer, .offset = offset, .value = value};
}

Node make_unary(std::string_view symbol, Node operand, std::uint32_t offset) {
  const Type type = operand.type;
  if (symbol == "+") return operand;
  if (symbol == "-") return make(Op::negate, type, offset, std::move(operand));
  if (symbol == "not") return make(Op::logical_not, Type::integer, offset, std::move(operand));
  if (type == Type::real) refuse("`~` takes an integer, but this is a float");
  return make(Op::invert, type, offset, std::move(operand));
}

Node make_binary(std::string_view symbol, Node left, Node right, std::uint32_t offset) {
  if (const auto op = find(kBitwise, symbol)) {
    if (left.type == Type::real || right.type == Type::real) {
      refuse("`{}` takes integers, but one side is a float{}", symbol, symbol == "^" ? "; a power is **" : "");
    }
    return make(*op, Type::integer, offset, std::move(left), std::move(right));
  }
  const Op op = find(kArithmetic, symbol).value();
  return unified(make(op, op == Op::divide ? Type::real : Type::integer, offset, std::move(left), std::move(right)));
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

Node make_call(const std::string& function, std::vector<Node> arguments, std::uint32_t offset) {
  const std::size_t count = arguments.size();
  if (function == "min" || function == "max") {
    if (count < 2) refuse("{} takes a generator, or two or more arguments", function);
    return unified({function == "min" ? Op::least : Op::greatest, Type::integer, offset, std::move(arguments)});
  }
  if (find(kReductions, function)) refuse("{0} takes a generator, as in {0}(x[k] for k in range(n))", function);
  if (function == "cdiv") {  // -(-a // b)
    if (count != 2) refuse("cdiv takes 2 arguments, but got {}", count);
    Node negated = make_unary("-", std::move(arguments[0]), offset);
    return make_unary("-", make_binary("//", std::move(negated), std::move(arguments[1]), offset), offset);
  }
  arguments.resize(1);  // So that an unknown name is reported before a wrong count.
  std::optional<Node> call = make_call_of_one(function, std::move(arguments[0]), offset);
  if (!call) refuse_unknown_function(function);
  if (count != 1) refuse("{} takes 1 argument, but got {}", function, count);
  return std::move(*call);
}

Node make_reduction(const std::string& function, Node loop, std::uint32_t offset) {
  const std::optional<Op> op = find(kReductions, function);
  if (!op) refuse("only sum, min, max, all and any take a generator");
  const Type type = op == Op::all_over || op == Op::any_over ? Type::integer : loop.type;
  return make(*op, type, offset, std::move(loop));
}

}  // namespace cubin::expr
