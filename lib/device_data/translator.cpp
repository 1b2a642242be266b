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

/// Writes a node as a C++ expression, for use in a member function of Evaluation. Operands are translated in statements
/// of their own, so that the order of the constants does not depend on the host's compiler.
class Translator {
 public:
  Translator(const Arrays& arrays, ConstantTable& constants, bool spreads, std::vector<const Node*> traced)
      : arrays_(arrays), constants_(constants), spreads_(spreads), traced_(std::move(traced)) {}

  std::string value(const Node& node) {
    switch (node.op) {
      case Op::constant: return constant(node.value);
      case Op::local: return formatted("local{}", node.slot);
      case Op::read_initial:
      case Op::read_final:
        return formatted("{}({}, {})", node.type == Type::real ? "decode_float" : "decode", code_of(node.element),
                         read(node));
      case Op::address: return address(node);
      case Op::compare: return comparison(node);
      case Op::logical_and:
      case Op::logical_or: return connective(node);
      case Op::select: return selection(node);
      case Op::sum_over:
      case Op::min_over:
      case Op::max_over:
      case Op::all_over:
      case Op::any_over: return traced(node, reduction(node));
      default: return operation(node);
    }
  }

 private:
  std::string constant(const numeric::Number& number) {
    const auto* const integer = std::get_if<numeric::Integer>(&number);
    if (integer == nullptr) return constants_.add(std::get<double>(number));
    using Limits = std::numeric_limits<std::int64_t>;
    if (*integer < Limits::min() || *integer > Limits::max()) throw Untranslatable();
    return formatted("Int64({})", constants_.add(integer->wrapped()));
  }

  /// A row of the operator table. With more than two operands, as `min` may have, it folds from the left.
  std::string operation(const Node& node) {
    const std::string call =
        formatted("expr::operate<Op({})>(math(), {}", static_cast<int>(node.op), code_of(node.element));
    std::string code = value(node.operands[0]);
    if (node.operands.size() == 1) return formatted("{}, {})", call, code);
    for (const Node& operand : std::span(node.operands).subspan(1))
      code = formatted("{}, {}, {})", call, code, value(operand));
    return code;
  }

  std::string read(const Node& node) {
    const numeric::Layout& layout = arrays_.layout(node.slot);
    std::string index = "0";
    for (std::size_t axis = 0; axis < node.operands.size(); ++axis) {
      const std::string size = constants_.add(node.operands.size() == 1 ? layout.count : layout.shape[axis]);
      index = formatted("({0} * {1} + checked_index({2}, {1}))", index, size, value(node.operands[axis]));
    }
    const bool is_final = node.op == Op::read_final;
    const std::string array =
        ConstantTable::at(is_final ? ConstantTable::final(node.slot) : arrays_.initial_slot(node.slot));
    if (!is_final || !arrays_.plan.buffers[node.slot].is_poisoned())
      return formatted("read({}, {}, {})", code_of(node.element), array, index);
    return formatted("read_written({}, {}, {}, {})", poison_code(arrays_.plan, node.slot), array,
                     ConstantTable::at(ConstantTable::unwritten(node.slot)), index);
  }

  std::string address(const Node& node) {
    const numeric::Layout& layout = arrays_.layout(node.slot);
    const std::string limit = constants_.add(layout.count + 1);
    return formatted("Int64({} + checked_index({}, {}) * {})", ConstantTable::at(ConstantTable::address(node.slot)),
                     value(node.operands[0]), limit, size_of(layout.type));
  }

  std::string selection(const Node& node) {
    const std::string condition = value(node.operands[0]);
    const std::string then = value(node.operands[1]);
    return formatted("({} != 0 ? {} : {})", condition, then, value(node.operands[2]));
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
      body += formatted(" const auto side{0} = {1}; if (!expr::compare(math(), {3}, side{2}, side{0})) return false;",
                        side, value(link.operands[0]), side - 1, link.slot);
    }
    return formatted("Int64([&] {{ {} return true; }}())", body);
  }

  std::string range(const Node& loop) {
    const std::string start = value(loop.operands[0]);
    const std::string stop = value(loop.operands[1]);
    return formatted("range({}, {}, {})", start, stop, value(loop.operands[2]));
  }

  /// Code that passes each term to `take` until that returns false. The code is true if it reached the last term.
  std::string clauses(const Node& clause) {
    if (!is_clause(clause)) return formatted("take({})", value(clause));
    const std::string head = clause.op == Op::loop ? range(clause) : value(clause.operands[0]);
    const std::string rest = clauses(clause.operands.back());
    if (clause.op == Op::filter) return formatted("({} == 0 || {})", head, rest);
    return formatted("loop({}, [&](Int64 local{}) {{ return {}; }})", head, clause.slot, rest);
  }

  std::string reduction(const Node& node) {
    const Node& loop = node.operands[0];
    const Node* term = &loop.operands.back();
    while (term->op == Op::filter) term = &term->operands.back();
    const char* const spread = term->op == Op::loop ? "spread" : "spread_single_terms";
    const bool is_spread = std::exchange(spreads_, false);  // Reductions inside this one are not spread.
    const std::string values = range(loop);
    const std::string terms = clauses(loop.operands.back());
    spreads_ = is_spread;
    return formatted("reduce<Op({}), {}, Schedule::{}>({}, [&](Int64 local{}, const auto& take) {{ return {}; }})",
                     static_cast<int>(node.op), loop.type == Type::real ? "double" : "Int64",
                     is_spread ? spread : "one_thread", values, loop.slot, terms);
  }

  [[nodiscard]] std::string traced(const Node& node, const std::string& code) const {
    const auto found = std::find(traced_.begin(), traced_.end(), &node);
    return found == traced_.end() ? code : formatted("traced({}, {})", found - traced_.begin(), code);
  }

  const Arrays& arrays_;
  ConstantTable& constants_;
  bool spreads_;
  std::vector<const Node*> traced_;
};

/// Code that defines `i0`, `i1`, ... from `index`.
std::string axis_locals(const numeric::Layout& layout, ConstantTable& constants) {
  std::string code;
  for (std::size_t axis = layout.shape.size(); axis-- > 1;) {
    code += formatted("const Int64 local{0} = index % {1}; index /= {1}; ", expr::kFirstAxisSlot + axis,
                      constants.add(layout.shape[axis]));
  }
  return formatted("{}const Int64 local{} = index;\n", code, expr::kFirstAxisSlot);
}

}  // namespace

std::string translate(std::span<const expr::Expression> expressions, const SourceClass& wanted, const Arrays& arrays,
                      ConstantTable& constants) {
  // Compile time grows faster than the code does, and a kernel calls `at` in several places.
  constexpr std::size_t kMostNodesInline = 40;
  constexpr std::size_t kMostNodes = 1000;
  const std::size_t size = node_count(expressions);
  if (size > kMostNodes) throw Untranslatable();

  const std::optional<std::size_t> subject = expressions.front().subject;
  std::string body = formatted("const Int64 local{} = index;\n", expr::kFlatIndexSlot);
  if (std::any_of(expressions.begin(), expressions.end(), std::mem_fn(&expr::Expression::uses_axes)))
    body += axis_locals(arrays.layout(subject.value()), constants);
  for (std::size_t item = 0; item < expressions.size(); ++item) {
    if (item + 1 < expressions.size()) body += formatted("if (local{} == {}) ", expr::kFlatIndexSlot, item);
    const Node& root = expressions[item].root;
    std::vector<const Node*> traced;
    if (wanted.returns == Returns::assertion) traced = expr::outermost_reductions(root);
    const std::string value = Translator(arrays, constants, wanted.spreads_reductions, std::move(traced)).value(root);
    std::string word = "value != 0";
    if (wanted.returns == Returns::assertion) word = "data::assertion_flags(value, has_dropped_nan)";
    if (wanted.returns == Returns::element)
      word = formatted("encode({}, value)", code_of(arrays.layout(subject.value()).type));
    body += formatted("{{ const auto value = {}; return {}; }}\n", value, word);
  }
  return formatted(
      "struct {} : Evaluation {{\nusing Evaluation::Evaluation;\n__device__ {}Word at(Word index) {{\n{}}}\n}};\n",
      wanted.name, size > kMostNodesInline ? "__noinline__ " : "", body);
}

std::string code_of(numeric::ElementType type) { return formatted("ElementType({})", static_cast<int>(type)); }

std::string poison_code(const plan::Plan& plan, std::size_t buffer) {
  return formatted("Poison{{{}, {}, unsigned({})}}", code_of(plan.buffers[buffer].layout.type), buffer,
                   ConstantTable::at(ConstantTable::kExecution));
}

}  // namespace cubin::device_data
