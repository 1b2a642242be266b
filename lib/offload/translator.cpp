#include "offload/translator.hpp"

#include <limits>

#include "offload/cost.hpp"

namespace cubin::offload {
namespace {

using expr::Node;
using expr::Op;
using expr::Type;

/// With `{}` for each operand. The library's exp, log, pow and the like differ from the host's in the last bit.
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
    case Op::floor_divide: return node.type == Type::integer ? "floor_divide({}, {})" : throw Untranslatable();
    case Op::remainder: return node.type == Type::integer ? "floor_remainder({}, {})" : throw Untranslatable();
    case Op::bit_and: return "({} & {})";
    case Op::bit_or: return "({} | {})";
    case Op::bit_xor: return "({} ^ {})";
    case Op::shift_left: return "shift_left({}, {})";
    case Op::shift_right: return "shift_right({}, {})";
    case Op::sqrt: return "sqrt({})";
    case Op::is_nan: return "Whole(is_nan({}))";
    case Op::logical_not: return "Whole({} == 0)";
    case Op::select: return "({} != 0 ? {} : {})";
    default: throw Untranslatable();
  }
}

class Translator {
 public:
  Translator(const plan::Plan& plan, Words& words) : plan_(plan), words_(words) {}

  std::string value(const Node& node) {
    switch (node.op) {
      case Op::constant: return constant(node.value);
      case Op::local: return formatted("local{}", node.slot);
      case Op::read_initial:
      case Op::read_final: return decoded(node.element, read(node));
      case Op::cast:
      case Op::to_bits:
      case Op::from_bits: return conversion(node);
      case Op::least:
      case Op::greatest: return extreme(node);
      case Op::compare: return comparison(node);
      case Op::logical_and:
      case Op::logical_or: return connective(node);
      case Op::sum_over:
      case Op::least_over:
      case Op::greatest_over:
      case Op::all_over:
      case Op::any_over: return reduction(node);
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
    const std::string array = Words::at(is_final ? Words::address_slot(node.slot) : Words::initial_slot(node.slot));
    if (!buffer.is_poisoned()) return formatted("read({}, {}, {})", code_of(node.element), array, index);
    if (!is_final) throw Untranslatable();
    return formatted("read_written({}, {}, {})", poison_code(plan_, node.slot), array, index);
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
      body += formatted(" const auto side{0} = {1}; if ((order(side{2}, side{0}) & {3}) == 0) return false;", side,
                        value(link.operands[0]), side - 1, link.slot);
    }
    return formatted("Whole([&] {{ {} return true; }}())", body);
  }

  /// Code that gives each element to `take` until that returns false, and is true if it got to the end.
  std::string clauses(const Node& clause) {
    if (clause.op != Op::filter && clause.op != Op::loop) return formatted("take({})", value(clause));
    const std::string first = value(clause.operands[0]);
    if (clause.op == Op::filter) return formatted("({} == 0 || {})", first, clauses(clause.operands[1]));
    const std::string stop = value(clause.operands[1]);
    const std::string step = value(clause.operands[2]);
    return formatted("loop({}, {}, {}, [&](Whole local{}) {{ return {}; }})", first, stop, step, clause.slot,
                     clauses(clause.operands[3]));
  }

  std::string reduction(const Node& node) {
    const std::string walk = clauses(node.operands[0]);
    const char* const type = node.type == Type::real ? "double" : "Whole";
    if (node.op == Op::all_over || node.op == Op::any_over) {
      const bool is_any = node.op == Op::any_over;
      return formatted("[&] {{ const auto take = [](double x) {{ return x {} 0; }}; return Whole({}{}); }}()",
                       is_any ? "==" : "!=", is_any ? "!" : "", walk);
    }
    const std::string step = node.op == Op::sum_over ? "add(total, x)"
                                                     : formatted("is_empty ? x : {}(total, x)",
                                                                 node.op == Op::least_over ? "least" : "greatest");
    return formatted(
        "[&] {{ {0} total = 0; bool is_empty = {1}; const auto take = [&]({0} x) {{ total = {2}; is_empty = false; "
        "return true; }}; {3}; require(!is_empty); return total; }}()",
        type, node.op != Op::sum_over, step, walk);
  }

  const plan::Plan& plan_;
  Words& words_;
};

std::string axis_locals(const numeric::Layout& layout, Words& words) {
  std::string code;
  for (std::size_t axis = layout.shape.size(); axis-- > 1;) {
    code += formatted("const Whole local{0} = index % {1}; index /= {1}; ", expr::kFirstAxisSlot + axis,
                      words.add(layout.shape[axis]));
  }
  return formatted("{}const Whole local{} = index;", code, expr::kFirstAxisSlot);
}

}  // namespace

std::string translate(const expr::Expression& expression, Yield yield, const std::string& name, const plan::Plan& plan,
                      Words& words) {
  const numeric::Layout& layout = plan.buffers[expression.subject.value()].layout;
  // Compile time grows faster than the code, and a pass has several calls.
  constexpr std::size_t kMostNodesInline = 40;
  constexpr std::size_t kMostNodes = 1000;
  const std::size_t size = node_count(expression.root);
  if (size > kMostNodes) throw Untranslatable();

  const std::string axes = expression.uses_axes ? axis_locals(layout, words) : "";
  const std::string value = Translator(plan, words).value(expression.root);
  const std::string word =
      yield == Yield::truth ? value + " != 0" : formatted("encode({}, {})", code_of(layout.type), value);
  return formatted(R"(struct {0} : Evaluation {{
  __device__ {0}() : Evaluation({1}) {{}}
  __device__ {5}Word at(Word index) {{
    const Whole local{2} = index; {3}
    return {4};
  }}
}};
)",
                   name, Words::at(Words::kNanoseconds), expr::kFlatIndexSlot, axes, word,
                   size > kMostNodesInline ? "__noinline__ " : "");
}

std::string code_of(numeric::ElementType type) { return formatted("ElementType({})", static_cast<int>(type)); }

std::string poison_code(const plan::Plan& plan, std::size_t buffer) {
  return formatted("Poison{{{}, {}, unsigned({})}}", code_of(plan.buffers[buffer].layout.type), buffer,
                   Words::at(Words::kTrial));
}

}  // namespace cubin::offload
