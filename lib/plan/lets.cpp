#include "plan/lets.hpp"

#include "plan/buffers.hpp"

namespace cubin::plan {
namespace {

/// A let's type may come from its expression, so the lets that it reads are planned first.
class LetPlanner {
 public:
  LetPlanner(const spec::Spec& spec, Scope& scope) : scope_(scope) {
    for (const spec::Let& let : spec.lets) unplanned_[let.name] = &let;
  }

  /// Does nothing unless the name is that of a let which is not planned yet.
  void plan(const std::string& name) {
    const auto found = unplanned_.find(name);
    if (found == unplanned_.end()) return;
    const spec::Let& let = *found->second;
    if (const auto start = std::find(waiting_.begin(), waiting_.end(), name); start != waiting_.end()) {
      refuse_at(let.where,
                "the lets read each other in a cycle: {} -> {}; only an array may read itself, at earlier elements",
                joined(std::span(start, waiting_.end()), " -> "), name);
    }
    waiting_.push_back(name);
    for (const auto& names : {let.value.free_names(), let.value.indexed_names()}) {
      for (const std::string& read : names) {
        if (read != name || !let.shape || let.shape->value.empty()) plan(read);
      }
    }
    waiting_.pop_back();
    unplanned_.erase(name);
    planned.push_back(bind(let));
  }

  std::vector<Buffer> planned;

 private:
  Buffer bind(const spec::Let& let) {
    Buffer buffer{layout_of(let), let.where};
    buffer.is_named = false;
    buffer.is_let = true;
    scope_.add_buffer({.layout = buffer.layout, .is_let = true});
    expr::Expression value = scope_.bind(let.value, expr::Stage::checking, scope_.buffers().size() - 1);
    buffer.holds_any_integer = !let.type && !value.is_recurrence && value.root.type == expr::Type::integer;
    if (buffer.holds_any_integer) buffer.layout.type = numeric::ElementType::i64;
    scope_.last_buffer().layout = buffer.layout;
    scope_.last_buffer().reads_final = value.reads_final;
    buffer.init = std::move(value);
    return buffer;
  }

  numeric::Layout layout_of(const spec::Let& let) {
    spec::Buffer like_it;
    like_it.name = let.name;
    like_it.shape = let.shape.value_or(Located<std::vector<spec::Formula>>{{}, let.where});
    const numeric::NamedType type = let.type ? scope_.type(*let.type) : numeric::NamedType{numeric::ElementType::f64};
    return plan_layout(like_it, type, plan_shape(like_it, nullptr, scope_));
  }

  Scope& scope_;
  std::map<std::string, const spec::Let*> unplanned_;
  std::vector<std::string> waiting_;
};

}  // namespace

std::vector<Buffer> plan_lets(const spec::Spec& spec, Scope& scope) {
  LetPlanner planner(spec, scope);
  for (const spec::Let& let : spec.lets) planner.plan(let.name);
  return std::move(planner.planned);
}

}  // namespace cubin::plan
