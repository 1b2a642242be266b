// Reads the entries of `launches`: kernels, fills, copies, and loops of them.
#include "spec/read_parts.hpp"

namespace cubin::spec {
namespace {

class StepReader {
 public:
  explicit StepReader(Spec& spec) : spec_(spec) {}

  /// `depth` counts the clauses around the list.
  std::vector<Step> read_list(const Json& value, std::size_t depth) {
    std::vector<Step> steps;
    steps.reserve(value.items.size());
    for (const Json& item : as_list(value, "launches")) steps.push_back(read_step(item, depth));
    return steps;
  }

 private:
  Step read_step(const Json& value, std::size_t depth) {
    const auto has = [&](std::string_view key) { return value.find(key) != nullptr; };
    if (!has("kernel")) {
      if (has("for") || has("launches")) return read_loop(value, depth);
      if (has("fill")) return read_fill(value);
      if (has("copy")) return read_copy(value);
    }
    spec_.launches.push_back(read_launch(value, spec_.module));
    return {value.where, Step::Kernel{spec_.launches.size() - 1}};
  }

  static Step read_fill(const Json& value) {
    const JsonFields fields(value, "a fill", {"fill", "value", "offset", "count"});
    return {value.where, Step::Fill{fields.required("fill", read_text), fields.required("value", read_formula),
                                    fields.optional("offset", read_formula), fields.optional("count", read_formula)}};
  }

  static Step read_copy(const Json& value) {
    const JsonFields fields(value, "a copy", {"copy", "to", "offset", "to_offset", "count"});
    return {value.where, Step::Copy{fields.required("copy", read_text), fields.required("to", read_text),
                                    fields.optional("offset", read_formula), fields.optional("to_offset", read_formula),
                                    fields.optional("count", read_formula)}};
  }

  Step read_loop(const Json& value, std::size_t depth) {
    const JsonFields fields(value, "a loop", {"for", "launches"});
    const Text text = fields.required("for", read_text);
    const std::vector<expr::Syntax> clauses = expr::parse_clauses(text.value, text.where.advanced(1)).children;
    if (depth + clauses.size() > kMaxLoopDepth)
      refuse_at(text.where, "the loops nest more than {} levels deep, which is the limit", kMaxLoopDepth);
    std::vector<Step> steps = read_list(fields.require("launches"), depth + clauses.size());
    for (auto clause = clauses.rbegin(); clause != clauses.rend(); ++clause) {
      Step enclosing = enclose(std::move(steps), *clause, text);
      steps = {};
      steps.push_back(std::move(enclosing));
    }
    return std::move(steps.front());
  }

  static Step enclose(std::vector<Step> steps, const expr::Syntax& clause, const Text& text) {
    std::vector<Formula> operands;
    operands.reserve(clause.children.size());
    for (const expr::Syntax& operand : clause.children)
      operands.push_back(Formula::part_of(text.value, text.where, operand));
    if (clause.kind == expr::Syntax::Kind::filter)
      return {text.where, Step::Filter{operands.front(), std::move(steps)}};
    return {text.where, Step::Loop{clause.text, std::move(operands), std::move(steps)}};
  }

  Spec& spec_;
};

}  // namespace

void read_steps(const Json& value, Spec& spec) { spec.steps = StepReader(spec).read_list(value, 0); }

}  // namespace cubin::spec
