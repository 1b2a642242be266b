#include "expr/binder.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "diagnostic/suggestion.hpp"
#include "expr/lexer.hpp"
#include "expr/typing.hpp"
#include "numeric/type_names.hpp"

namespace cubin::expr {
namespace {

using Kind = Syntax::Kind;

constexpr std::string_view kFinalPrefix = "final.";
constexpr std::string_view kBuffersUnknown =
    "buffers can be used only in init, expect, where, let and assert, and their addresses also in a scalar argument";

std::optional<double> built_in_constant(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

class Binder {
 public:
  Binder(const Symbols& symbols, Stage stage, Expression& result) : symbols_(symbols), stage_(stage), result_(result) {}

  Node bind(const Syntax& syntax) {
    switch (syntax.kind) {
      case Kind::number: return make_constant(syntax.value, syntax.offset);
      case Kind::name: return bind_name(syntax);
      case Kind::index: return bind_read(syntax);
      case Kind::comparison: return {Op::compare, Type::integer, syntax.offset, bind_children(syntax)};
      case Kind::generator: fail(syntax, "a generator must be the only argument of sum, min, max, all or any");
      default:
        return syntax.kind == Kind::call && syntax.text == "address" ? bind_address(syntax) : bind_operation(syntax);
    }
  }

 private:
  std::vector<Node> bind_children(const Syntax& syntax) {
    std::vector<Node> nodes;
    nodes.reserve(syntax.children.size());
    for (const Syntax& child : syntax.children) nodes.push_back(bind(child));
    return nodes;
  }

  /// A call always means the built-in function, so a buffer named `sum` can be expected to hold sum(...).
  Node bind_operation(const Syntax& syntax) {
    const bool reduces =
        syntax.kind == Kind::call && syntax.children.size() == 1 && syntax.children[0].kind == Kind::generator;
    std::vector<Node> operands = reduces ? std::vector<Node>() : bind_children(syntax);
    if (reduces) operands.push_back(bind_clauses(syntax.children[0], 1));
    const auto take = [&](std::size_t index) { return std::move(operands[index]); };
    try {
      if (reduces) return make_reduction(syntax.text, take(0), syntax.offset);
      switch (syntax.kind) {
        case Kind::unary: return make_unary(syntax.text, take(0), syntax.offset);
        case Kind::binary: return make_binary(syntax.text, take(0), take(1), syntax.offset);
        case Kind::link: return make_link(syntax.text, take(0), syntax.offset);
        case Kind::conditional: return make_select(take(1), take(0), take(2), syntax.offset);
        default: return make_call(syntax.text, std::move(operands), syntax.offset);
      }
    } catch (const Error& error) {
      fail(syntax, error.what());
    }
  }

  /// The generator's clauses from `first` on, as nested nodes. The innermost holds the term.
  Node bind_clauses(const Syntax& generator, std::size_t first) {
    if (first == generator.children.size()) return bind(generator.children[0]);
    const Syntax& clause = generator.children[first];
    const bool is_loop = clause.kind == Kind::loop;
    Node node{is_loop ? Op::loop : Op::filter, Type::integer, clause.offset, bind_children(clause)};
    if (is_loop) {
      require_integers(clause, node.operands, "range takes integers");
      if (node.operands.size() == 1)
        node.operands.insert(node.operands.begin(), make_constant(numeric::Integer(0), clause.offset));
      if (node.operands.size() == 2) node.operands.push_back(make_constant(numeric::Integer(1), clause.offset));
      node.slot = kFirstLoopSlot + loop_variables_.size();
      result_.local_count = std::max(result_.local_count, node.slot + 1);
      loop_variables_.push_back(clause.text);
    }
    node.operands.push_back(bind_clauses(generator, first + 1));
    if (is_loop) loop_variables_.pop_back();
    node.type = node.operands.back().type;
    return node;
  }

  Node bind_name(const Syntax& syntax) {
    const std::string& name = syntax.text;
    if (const auto found = std::find(loop_variables_.rbegin(), loop_variables_.rend(), name);
        found != loop_variables_.rend()) {
      const auto depth = static_cast<std::size_t>(loop_variables_.rend() - found) - 1;
      return {.op = Op::local, .offset = syntax.offset, .slot = kFirstLoopSlot + depth};
    }
    if (const LoopVariable* const found = symbols_.find_loop_variable(name))
      return make_constant(found->value, syntax.offset);
    if (name == "i" || axis_named(name)) return bind_element_index(syntax);
    if (const auto found = symbols_.constants.find(name); found != symbols_.constants.end()) {
      return make_constant(found->second.value(), syntax.offset);
    }
    if (const auto buffer = find_buffer(without_final(name))) {
      const BufferSymbol& symbol = symbols_.buffers[*buffer];
      if (symbol.is_single_value()) return bind_read(syntax);
      fail(syntax,
           formatted("`{0}` is {1}; read an element, as in {0}[i]", name, symbol.is_let ? "an array" : "a buffer"));
    }
    if (const auto value = built_in_constant(name)) return make_constant(*value, syntax.offset);

    if (numeric::parse_type(name))
      fail(syntax, formatted(R"(`{0}` is a type, not a number; a sweep can hold text, as in "T": ["{0}"])", name));

    std::vector<std::string> known = loop_variables_;
    for (const auto& constant : symbols_.constants) known.push_back(constant.first);
    for (const BufferSymbol& symbol : symbols_.buffers) {
      if (symbol.is_single_value()) known.push_back(symbol.layout.name);
    }
    if (result_.subject && !symbols_.buffers[*result_.subject].is_single_value()) {
      known.emplace_back("i");
      for (std::size_t axis = 0; axis < symbols_.buffers[*result_.subject].layout.shape.size(); ++axis)
        known.push_back(formatted("i{}", axis));
    }
    known.insert(known.end(), {"pi", "inf", "nan", "True", "False"});
    const bool is_whole_init = stage_ == Stage::filling && result_.formula.text() == name;
    const char* const advice = is_whole_init ? "\nfor zeros write 0, and for random data {\"uniform\": [-1, 1]}" : "";
    fail(syntax, formatted("there is no variable `{}`{}{}", name, suggestion(name, known, "names"), advice));
  }

  Node bind_element_index(const Syntax& syntax) {
    if (!result_.subject || symbols_.buffers[*result_.subject].is_single_value()) {
      fail(syntax, formatted("`{}` has a value only in a buffer's init, expect and where, and in a let with a shape",
                             syntax.text));
    }
    const std::optional<unsigned> axis = axis_named(syntax.text);
    const numeric::Layout& layout = symbols_.buffers[*result_.subject].layout;
    if (axis && *axis >= layout.shape.size()) {
      fail(syntax, formatted("there is no `{}`: {} has the shape [{}], and axes count from i0", syntax.text,
                             layout.name, joined(layout.shape, ", ")));
    }
    result_.uses_index = true;
    result_.uses_axes |= axis.has_value();
    return {.op = Op::local, .offset = syntax.offset, .slot = axis ? kFirstAxisSlot + *axis : kFlatIndexSlot};
  }

  Node bind_read(const Syntax& syntax) {
    if (stage_ == Stage::placing) fail(syntax, kBuffersUnknown);
    const bool is_final = syntax.text.starts_with(kFinalPrefix);
    const std::size_t buffer = require_buffer(syntax, without_final(syntax.text));
    const BufferSymbol& symbol = symbols_.buffers[buffer];
    const numeric::Layout& layout = symbol.layout;
    if (symbol.is_let) check_use_of_let(syntax, symbol);
    if (symbol.packed_bits != 0) refuse_records(syntax, buffer);
    if (is_final && stage_ != Stage::checking)
      fail(syntax, "`final` can be read only in expect, where, let and assert");
    if (!is_final && symbol.is_poisoned) {
      fail(syntax, formatted("{0} has no init, so there is nothing to read before the launches; what they leave in it "
                             "is final.{0}[...]",
                             layout.name));
    }
    std::vector<Node> indexes = bind_children(syntax);
    if (symbol.is_single_value()) indexes.push_back(make_constant(numeric::Integer(0), syntax.offset));
    if (indexes.size() != 1 && (indexes.empty() || indexes.size() != layout.shape.size())) {
      fail(syntax, formatted("{} has the shape [{}], so it takes one flat index or one for each axis, not {}",
                             layout.name, joined(layout.shape, ", "), indexes.size()));
    }
    require_integers(syntax, indexes, "an index is an integer");
    const bool is_recurrence = symbol.is_let && result_.subject == buffer;
    result_.is_recurrence |= is_recurrence;
    result_.reads_final |= is_final || symbol.reads_final;
    if (!is_final && !is_recurrence) result_.initial_reads.push_back(buffer);
    return {is_final ? Op::read_final : Op::read_initial,
            is_float(layout.type) ? Type::real : Type::integer,
            syntax.offset,
            std::move(indexes),
            buffer,
            layout.type};
  }

  void check_use_of_let(const Syntax& syntax, const BufferSymbol& let) const {
    const std::string& name = let.layout.name;
    if (syntax.text != name)
      fail(syntax, formatted("{} is a let, which no launch changes; read it without `final.`", name));
    if (let.is_single_value() && syntax.kind == Kind::index)
      fail(syntax, formatted("{} is a single value, so it takes no index", name));
    if (let.reads_final && stage_ != Stage::checking)
      fail(syntax, formatted("{} is computed from `final`, so it has no value before the launches", name));
  }

  Node bind_address(const Syntax& call) {
    const std::vector<Syntax>& arguments = call.children;
    if (arguments.empty() || arguments.size() > 2 || arguments[0].kind != Kind::name) {
      fail(call, "address takes a buffer's name and perhaps an element's index, as in address(x, 8 * i)");
    }
    Node node{.op = Op::address, .offset = call.offset, .slot = require_buffer(arguments[0], arguments[0].text)};
    if (symbols_.buffers[node.slot].is_let)
      fail(arguments[0], formatted("{} is a let, so it has no address", arguments[0].text));
    node.operands.push_back(arguments.size() == 2 ? bind(arguments[1])
                                                  : make_constant(numeric::Integer(0), call.offset));
    if (node.operands[0].type == Type::real) fail(arguments[1], "an index is an integer, but this is a float");
    point_into_storage(node, arguments[0]);
    return node;
  }

  /// Turns the address of a record or a four-bit element into that of the byte in which it starts.
  void point_into_storage(Node& address, const Syntax& name) const {
    address.slot = symbols_.buffers[address.slot].storage.value_or(address.slot);
    const BufferSymbol& storage = symbols_.buffers[address.slot];
    if (storage.layout.name != name.text)
      fail(name, formatted("{} is a field; add its offset to address({}, k)", name.text, storage.layout.name));
    if (storage.packed_bits == 0) return;
    const bool halves = storage.packed_bits == 4;
    Node factor = make_constant(numeric::Integer(halves ? 2 : storage.packed_bits / 8), address.offset);
    Node& index = address.operands[0];
    index = make_binary(halves ? "//" : "*", std::move(index), std::move(factor), address.offset);
  }

  [[noreturn]] void refuse_records(const Syntax& syntax, std::size_t buffer) const {
    std::vector<std::string> fields;
    for (const BufferSymbol& other : symbols_.buffers) {
      if (other.storage == buffer) fields.push_back(other.layout.name + "[...]");
    }
    fail(syntax,
         formatted("{} holds records; read a field: {}", symbols_.buffers[buffer].layout.name, joined(fields, ", ")));
  }

  static std::string_view without_final(std::string_view name) {
    return name.starts_with(kFinalPrefix) ? name.substr(kFinalPrefix.size()) : name;
  }

  [[nodiscard]] std::optional<std::size_t> find_buffer(std::string_view name) const {
    for (std::size_t index = 0; index < symbols_.buffers.size(); ++index) {
      if (symbols_.buffers[index].layout.name == name) return index;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t require_buffer(const Syntax& syntax, std::string_view name) const {
    if (stage_ == Stage::planning) fail(syntax, kBuffersUnknown);
    if (const auto buffer = find_buffer(name)) return *buffer;
    std::vector<std::string> known;
    for (const BufferSymbol& buffer : symbols_.buffers) known.push_back(buffer.layout.name);
    fail(syntax, formatted("there is no buffer `{}`{}", name, suggestion(name, known, "buffers")));
  }

  void require_integers(const Syntax& parent, std::span<const Node> operands, std::string_view rule) const {
    for (std::size_t index = 0; index < operands.size(); ++index) {
      if (operands[index].type == Type::real)
        fail(parent.children[index], formatted("{}, but this is a float; use // or int(...)", rule));
    }
  }

  [[noreturn]] void fail(const Syntax& syntax, std::string_view message) const {
    refuse_at(result_.formula.where_at(syntax.offset), "{}", message);
  }

  const Symbols& symbols_;
  Stage stage_;
  Expression& result_;
  std::vector<std::string> loop_variables_;
};

}  // namespace

LocalSet record_locals(Node& node) {
  node.locals = node.op == Op::local ? local_bit(node.slot) : 0;
  for (Node& operand : node.operands) node.locals |= record_locals(operand);
  if (node.op == Op::loop) node.locals &= ~unshared_bit(node.slot);
  return node.locals;
}

Expression bind(const Formula& formula, const Symbols& symbols, Stage stage, std::optional<std::size_t> subject) {
  Expression expression{.formula = formula, .subject = subject};
  expression.root = Binder(symbols, stage, expression).bind(formula.syntax());
  record_locals(expression.root);
  return expression;
}

}  // namespace cubin::expr
