#include "check/counterexample.hpp"

#include "expr/walker.hpp"
#include "support/text.hpp"

namespace cubin::check {
namespace {

using expr::Node;
using expr::Op;

constexpr std::size_t kMostValues = 8;

/// What a walk has seen, in order.
struct Trail {
  std::vector<std::string> loop_values;  ///< "j = 700"
  std::vector<std::string> values;       ///< "final.y[700] is 3"
};

/// Evaluates an expression again, and notes what it reads outside reductions and in the terms that decided them.
class Retracer final : public expr::Walker {
 public:
  Retracer(const expr::Expression& expression, const plan::Plan& plan, const case_data::Evidence& evidence,
           double seconds, Trail& trail)
      : Walker(expression, evidence.views), plan_(plan), evidence_(evidence), deadline_(seconds), trail_(trail) {}

  /// Of `a and b`, only the side that is false leaves a trail.
  Value retrace(const Node& node) {
    if (node.op != Op::logical_and) return value_of(node);
    const Trail before = trail_;
    const Value first = retrace(node.operands[0]);
    if (!first || !expr::is_true(*first)) return first;
    trail_ = before;
    return retrace(node.operands[1]);
  }

 private:
  Value read(const Node& node, std::uint64_t index) override {
    Node alone = node;
    alone.operands = {Node{.value = numeric::Integer(index)}};
    const Value value = evaluate(std::move(alone));
    const plan::Buffer& buffer = plan_.buffers[node.slot];
    if (!value) return value;
    const bool is_new = note((node.op == Op::read_final ? "final." : "") + buffer.layout.element_name(index),
                             is_float(node.element) ? text_of(node.element, numeric::encode(node.element, *value))
                                                    : numeric::text_of(*value));
    if (is_new && buffer.is_let && buffer.layout.shape.empty()) look_inside(buffer.let_value());
    return value;
  }

  /// A let may hold the `all`. The GPU does not trace lets, so the host may have to give up on a long one.
  void look_inside(const expr::Expression& let) {
    constexpr double kSeconds = 2;
    if (deadline_.has_passed() || !contains(let.root, can_be_decided)) return;
    try {
      Retracer(let, plan_, evidence_, std::min(kSeconds, deadline_.seconds_left()), trail_).retrace(let.root);
    } catch (const expr::OutOfTime&) {
      return;
    }
  }

  static bool can_be_decided(const Node& node) { return node.op == Op::all_over || node.op == Op::any_over; }

  static bool is_decided(const Node& node, const numeric::Number& value) {
    return can_be_decided(node) && expr::is_true(value) == (node.op == Op::any_over);
  }

  Value reduce(const Node& node) override {
    const auto known = evidence_.reductions.find(&node);
    Value value;
    if (known != evidence_.reductions.end() && !is_decided(node, known->second.value)) {
      value = known->second.value;
    } else {
      Node alone = with_locals_fixed(node, node.operands[0].slot);
      if (known != evidence_.reductions.end())
        alone.operands[0].operands[0] = Node{.value = numeric::Integer(known->second.decided_at)};
      value = evaluate(std::move(alone));
    }
    if (value && is_decided(node, *value)) retrace_term(node.operands[0]);
    if (value && !can_be_decided(node)) note(call_text(node), numeric::text_of(*value));
    return value;
  }

  void retrace_term(const Node& outer_loop) {
    const Node* clause = &outer_loop;
    for (; is_clause(*clause); clause = &clause->operands.back()) {
      if (clause->op == Op::filter) continue;
      locals_[clause->slot] = last_locals_[clause->slot];
      trail_.loop_values.push_back(formatted("{} = {}", name_at(*clause), locals_[clause->slot].text()));
    }
    value_of(*clause);
  }

  /// A copy in which the local variables below `first_free` are constants.
  [[nodiscard]] Node with_locals_fixed(Node node, std::size_t first_free) const {
    if (node.op == Op::local && node.slot < first_free) return {.value = locals_[node.slot]};
    for (Node& operand : node.operands) operand = with_locals_fixed(std::move(operand), first_free);
    return node;
  }

  Value evaluate(Node root) {
    const expr::Expression alone{
        .formula = expression_.formula, .root = std::move(root), .local_count = locals_.size()};
    expr::Evaluator evaluator(alone, buffers_, deadline_);
    const Value value = evaluator.value_at();
    last_locals_.clear();
    for (std::size_t slot = 0; slot < locals_.size(); ++slot) last_locals_.push_back(evaluator.local(slot));
    return value;
  }

  /// Returns false if it was noted before, or the trail already has more values than are shown.
  bool note(const std::string& name, const std::string& value) {
    if (trail_.values.size() > kMostValues) return false;
    std::string line = formatted("{} is {}", name, value);
    if (std::find(trail_.values.begin(), trail_.values.end(), line) != trail_.values.end()) return false;
    trail_.values.push_back(std::move(line));
    return true;
  }

  /// The loop's variable, or the call's function.
  [[nodiscard]] std::string_view name_at(const Node& node) const {
    const std::string_view rest = std::string_view(expression_.formula.text()).substr(node.offset);
    return rest.substr(0, rest.find_first_of("( \t\r\n"));
  }

  [[nodiscard]] std::string call_text(const Node& call) const {
    const std::string& text = expression_.formula.text();
    std::size_t end = text.find('(', call.offset) + 1;
    for (int open = 1; open != 0; ++end) open += text.at(end) == '(' ? 1 : text.at(end) == ')' ? -1 : 0;
    return text.substr(call.offset, end - call.offset);
  }

  const plan::Plan& plan_;
  const case_data::Evidence& evidence_;
  Deadline deadline_;
  Trail& trail_;
  std::vector<numeric::Integer> last_locals_;  // As the latest `evaluate` left them.
};

}  // namespace

std::string explain_assertion(case_data::CaseData& data, std::size_t assertion) {
  const plan::Plan& plan = data.placement().plan;
  const expr::Expression& expression = plan.assertions[assertion];
  const case_data::Evidence evidence = data.evidence_for(assertion);
  Trail trail;
  try {
    Retracer(expression, plan, evidence, plan.timeout, trail).retrace(expression.root);
  } catch (const expr::OutOfTime&) {
    return "";  // The verdict stands without an explanation.
  }
  std::string text;
  if (!trail.loop_values.empty()) text = formatted("\nthe first counterexample is {}", joined(trail.loop_values, ", "));
  for (std::size_t line = 0; line < std::min(trail.values.size(), kMostValues); ++line)
    text += formatted("\n{}", trail.values[line]);
  return trail.values.size() > kMostValues ? text + "\n..." : text;
}

}  // namespace cubin::check
