#include "device_data/translator.hpp"

#include <functional>
#include <limits>
#include <utility>

#include "device_data/cost.hpp"

namespace cubin::device_data {
namespace {

using expr::Node;
using expr::Op;
using expr::Type;

/// With `{}` for each operand.
std::string_view pattern_of(const Node& node) {
  switch (node.op) {
    case Op::to_real: return "double({})";
    case Op::truncate: return "truncate({})";
    case Op::floor: return "truncate(floor({}))";
    case Op::ceil: return "truncate(ceil({}))";
    case Op::negate: return "negate({})";
    case Op::invert: return "(~{})";
    case Op::absolute: return "absolute({})";
    case Op::add: return "add({}, {})";
    case Op::subtract: return "subtract({}, {})";
    case Op::multiply: return "multiply({}, {})";
    case Op::divide: return "divide({}, {})";
    case Op::floor_divide: return "floor_divide({}, {})";
    case Op::remainder: return "floor_remainder({}, {})";
    case Op::power: return "power({}, {})";
    case Op::bit_and: return "({} & {})";
    case Op::bit_or: return "({} | {})";
    case Op::bit_xor: return "({} ^ {})";
    case Op::shift_left: return "shift_left({}, {})";
    case Op::shift_right: return "shift_right({}, {})";
    case Op::sqrt: return "sqrt({})";
    case Op::exp: return "elementary::exp({})";
    case Op::exp2: return "elementary::exp2({})";
    case Op::log: return "elementary::log({})";
    case Op::log2: return "elementary::log2({})";
    case Op::sin: return "circular({}, 0)";
    case Op::cos: return "circular({}, 1)";
    case Op::tanh: return "elementary::tanh({})";
    case Op::erf: return "elementary::erf({})";
    case Op::is_nan: return "Whole(is_nan({}))";
    case Op::logical_not: return "Whole({} == 0)";
    case Op::select: return "({} != 0 ? {} : {})";
    default: throw std::logic_error("an operation has no translation");
  }
}

class Translator {
 public:
  Translator(const plan::Plan& plan, Words& words, bool spreads) : plan_(plan), words_(words), spreads_(spreads) {}

  std::string value(const Node& node) {
    switch (node.op) {
      case Op::constant: return constant(node.value);
      case Op::local: return formatted("local{}", node.slot);
      case Op::read_initial:
      case Op::read_final: return decoded(node.element, read(node));
      case Op::address: return address(node);
      case Op::cast:
      case Op::to_bits:
      case Op::from_bits: return conversion(node);
      case Op::least:
      case Op::greatest: return extreme(node);
      case Op::compare: return comparison(node);
      case Op::logical_and:
      case Op::logical_or: return connective(node);
      case Op::sum_over: return reduction(node, "sum");
      case Op::least_over: return reduction(node, "least");
      case Op::greatest_over: return reduction(node, "greatest");
      case Op::all_over: return reduction(node, "all");
      case Op::any_over: return reduction(node, "any");
      default: return operation(node);
    }
  }

 private:
  static std::string decoded(numeric::ElementType type, const std::string& bits) {
    return formatted("decode_{}({}, {})", is_float(type) ? "float" : "integer", code_of(type), bits);
  }

  std::string constant(const numeric::Number& number) {
    const auto* const integer = std::get_if<numeric::Integer>(&number);
    if (integer == nullptr) return words_.add(std::get<double>(number));
    using Limits = std::numeric_limits<std::int64_t>;
    if (*integer < Limits::min() || *integer > Limits::max()) throw Untranslatable();
    return formatted("Whole({})", words_.add(integer->wrapped()));
  }

  std::string operation(const Node& node) {
    std::string code(pattern_of(node));
    std::size_t position = 0;
    for (const Node& operand : node.operands) {
      const std::string text = value(operand);
      position = code.find("{}", position);
      code.replace(position, 2, text);
      position += text.size();
    }
    return code;
  }

  std::string read(const Node& node) {
    const plan::Buffer& buffer = plan_.buffers[node.slot];
    std::string index = "0";
    for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
      const std::string size = words_.add(node.operands.size() == 1 ? buffer.layout.count : buffer.layout.shape[axis]);
      index = formatted("({0} * {1} + below({2}, {1}))", index, size, value(node.operands[axis]));
    }
    const bool is_final = node.op == Op::read_final;
    const std::string array = Words::at(is_final ? Words::final(node.slot) : Words::initial(node.slot));
    if (!buffer.is_poisoned()) return formatted("read({}, {}, {})", code_of(node.element), array, index);
    return formatted("read_written({}, {}, {}, {})", poison_code(plan_, node.slot), array,
                     Words::at(Words::unwritten(node.slot)), index);
  }

  std::string address(const Node& node) {
    const numeric::Layout& layout = plan_.buffers[node.slot].layout;
    const std::string limit = words_.add(layout.count + 1);
    return formatted("Whole({} + below({}, {}) * {})", Words::at(Words::address(node.slot)), value(node.operands[0]),
                     limit, size_of(layout.type));
  }

  std::string conversion(const Node& node) {
    const std::string arguments = formatted("({}, {})", code_of(node.element), value(node.operands[0]));
    if (node.op == Op::from_bits) return "from_bits" + arguments;
    if (node.op == Op::to_bits) return decoded(numeric::ElementType::u64, "encode" + arguments);
    return is_float(node.element) ? decoded(node.element, "encode" + arguments) : "wrap" + arguments;
  }

  std::string extreme(const Node& node) {
    std::string code = value(node.operands[0]);
    for (const Node& operand : std::span(node.operands).subspan(1))
      code = formatted("{}({}, {})", node.op == Op::least ? "least" : "greatest", code, value(operand));
    return code;
  }

  std::string connective(const Node& node) {
    const std::string first = value(node.operands[0]);
    return formatted("[&] {{ const auto first = {}; return first {} 0 ? first : {}; }}()", first,
                     node.op == Op::logical_or ? "!=" : "==", value(node.operands[1]));
  }

  std::string comparison(const Node& node) {
    std::string body = formatted("const auto side0 = {};", value(node.operands[0]));
    for (std::size_t side = 1; side < node.operands.size(); ++side) {
      const Node& link = node.operands[side];
      body += formatted(" const auto side{0} = {1}; if (!holds(order(side{2}, side{0}), {3}, {4})) return false;", side,
                        value(link.operands[0]), side - 1, link.slot, is_ordering(link));
    }
    return formatted("Whole([&] {{ {} return true; }}())", body);
  }

  std::string range(const Node& loop) {
    const std::string start = value(loop.operands[0]);
    const std::string stop = value(loop.operands[1]);
    return formatted("range({}, {}, {})", start, stop, value(loop.operands[2]));
  }

  /// Code that gives each term to `take` until that returns false, and is true if it got to the end.
  std::string clauses(const Node& clause) {
    if (clause.op != Op::filter && clause.op != Op::loop) return formatted("take({})", value(clause));
    const std::string head = clause.op == Op::loop ? range(clause) : value(clause.operands[0]);
    const std::string rest = clauses(clause.operands.back());
    if (clause.op == Op::filter) return formatted("({} == 0 || {})", head, rest);
    return formatted("loop({}, [&](Whole local{}) {{ return {}; }})", head, clause.slot, rest);
  }

  std::string reduction(const Node& node, const char* fold) {
    const Node& loop = node.operands[0];
    const Node* term = &loop.operands.back();
    while (term->op == Op::filter) term = &term->operands.back();
    const char* const spread = term->op == Op::loop ? "spread" : "spread_single_terms";
    const bool is_spread = std::exchange(spreads_, false);  // Only the outermost are.
    const std::string values = range(loop);
    const std::string terms = clauses(loop.operands.back());
    spreads_ = is_spread;
    return formatted("reduce<Fold::{}, {}, Runs::{}>({}, [&](Whole local{}, const auto& take) {{ return {}; }})", fold,
                     node.type == Type::real ? "double" : "Whole", is_spread ? spread : "own", values, loop.slot,
                     terms);
  }

  const plan::Plan& plan_;
  Words& words_;
  bool spreads_;
};

std::string axis_locals(const numeric::Layout& layout, Words& words) {
  std::string code;
  for (std::size_t axis = layout.shape.size(); axis-- > 1;) {
    code += formatted("const Whole local{0} = index % {1}; index /= {1}; ", expr::kFirstAxisSlot + axis,
                      words.add(layout.shape[axis]));
  }
  return formatted("{}const Whole local{} = index;\n", code, expr::kFirstAxisSlot);
}

}  // namespace

std::string translate(std::span<const expr::Expression> expressions, const SourceClass& wanted, const plan::Plan& plan,
                      Words& words) {
  // Compile time grows faster than the code, and a pass has several calls.
  constexpr std::size_t kMostNodesInline = 40;
  constexpr std::size_t kMostNodes = 1000;
  const std::size_t size = node_count(expressions);
  if (size > kMostNodes) throw Untranslatable();

  const std::optional<std::size_t> subject = expressions.front().subject;
  std::string body = formatted("const Whole local{} = index;\n", expr::kFlatIndexSlot);
  if (std::any_of(expressions.begin(), expressions.end(), std::mem_fn(&expr::Expression::uses_axes)))
    body += axis_locals(plan.buffers[subject.value()].layout, words);
  for (std::size_t item = 0; item < expressions.size(); ++item) {
    if (item + 1 < expressions.size()) body += formatted("if (local{} == {}) ", expr::kFlatIndexSlot, item);
    const std::string value = Translator(plan, words, wanted.spreads_reductions).value(expressions[item].root);
    std::string word = "value != 0";
    if (wanted.yield == Yield::assertion) word = "data::signs_of_assertion(value, has_dropped_nan)";
    if (wanted.yield == Yield::element)
      word = formatted("encode({}, value)", code_of(plan.buffers[subject.value()].layout.type));
    body += formatted("{{ const auto value = {}; return {}; }}\n", value, word);
  }
  return formatted(
      "struct {} : Evaluation {{\nusing Evaluation::Evaluation;\n__device__ {}Word at(Word index) {{\n{}}}\n}};\n",
      wanted.name, size > kMostNodesInline ? "__noinline__ " : "", body);
}

std::string code_of(numeric::ElementType type) { return formatted("ElementType({})", static_cast<int>(type)); }

std::string poison_code(const plan::Plan& plan, std::size_t buffer) {
  return formatted("Poison{{{}, {}, unsigned({})}}", code_of(plan.buffers[buffer].layout.type), buffer,
                   Words::at(Words::kTrial));
}

}  // namespace cubin::device_data
