// Evaluates one element in a bounded number of steps, however long its loops are, to find its errors. Of a long loop it
// tries the ends and the middle, and the result is then unknown.
#pragma once

#include <functional>

#include "expr/walker.hpp"

namespace cubin::expr {

/// What a probe shares with those that compute the elements which it reads.
struct ProbeContext {
  std::span<const BufferView> buffers;
  std::function<Walker::Value(std::size_t buffer, std::uint64_t index)> initial_element;
  double timeout = 0;       ///< A loop that no device could finish in that many seconds is refused.
  std::uint64_t steps = 0;  ///< The nodes visited since the caller last set it to 0.
  unsigned depth = 0;
};

class Probe final : public Walker {
 public:
  Probe(const Expression& expression, std::uint64_t index, ProbeContext& context)
      : Walker(expression, context.buffers, index), context_(context) {}

  Value value_of(const Node& node) override;

 private:
  struct Total {
    const Node& reduction;
    Value value{};         ///< Empty before the first term.
    bool is_exact = true;  ///< No term so far was skipped or unknown.
    bool is_decided = false;

    [[nodiscard]] bool can_stop_early() const { return reduction.op == Op::all_over || reduction.op == Op::any_over; }
    /// An `all` or `any` might never reach what follows an unknown term.
    [[nodiscard]] bool has_ended() const { return is_decided || (can_stop_early() && !is_exact); }
  };

  Value read(const Node& node, std::uint64_t index) override;
  Value reduce(const Node& node) override;
  void visit_clause(const Node& clause, Total& total);
  void visit_loop(const Node& loop, Total& total);
  void add(const Value& term, Total& total) const;
  [[nodiscard]] bool is_in_a_hurry() const;

  ProbeContext& context_;
};

}  // namespace cubin::expr
