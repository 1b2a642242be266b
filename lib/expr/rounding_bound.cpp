#include "expr/rounding_bound.hpp"

#include <set>
#include <span>
#include <utility>

#include "expr/typing.hpp"
#include "support/error.hpp"

namespace cubin::expr {
namespace {

/// Rounding that leans one way grows with the number of terms. No accurate kernel adds more than this many in a row.
constexpr double kLongestLeaningRun = 16384;

/// Division and the functions of CUDA's library are good to about 2 ulp.
constexpr double kRoundingsInAFunction = 4;

/// A bound copies parts of the value and of other bounds, so each level of nesting may multiply its size.
constexpr std::size_t kMostDerivedNodes = 1'000'000;
/// The bound of a chain such as a < b < c nests once for each link.
constexpr std::size_t kMostLinks = 200;

/// A quantity that is 0 if it is absent.
using Amount = std::optional<Node>;

// These build nodes. A node's offset matters only if it can fail, and those that are copied keep theirs.
Node real(double value) { return make_constant(value, 0); }
Node binary(std::string_view symbol, Node a, Node b) { return make_binary(symbol, std::move(a), std::move(b), 0); }
Node call(const std::string& function, std::vector<Node> arguments) {
  return make_call(function, std::move(arguments), 0);
}
/// A braced list would copy the argument.
Node applied(const std::string& function, Node argument) {
  std::vector<Node> arguments;
  arguments.push_back(std::move(argument));
  return call(function, std::move(arguments));
}
Node magnitude_of(Node value) { return applied("abs", applied("float", std::move(value))); }
Node distance(Node a, Node b) { return magnitude_of(binary("-", applied("float", std::move(a)), std::move(b))); }

Amount plus(Amount a, Amount b) {
  if (a && b) return binary("+", std::move(*a), std::move(*b));
  return a ? std::move(a) : std::move(b);
}
Amount times(const Node& factor, Amount amount) {
  return amount ? Amount(binary("*", magnitude_of(factor), std::move(*amount))) : std::nullopt;
}
Amount only_if(const Node& condition, Amount amount) {
  return amount ? Amount(make_select(condition, std::move(*amount), real(0), 0)) : std::nullopt;
}

/// The error of an infinity or a NaN means nothing, and must not spoil a finite result, as that of exp(-inf) would.
Amount finite(Amount amount) { return amount ? Amount(make_allowance(std::move(*amount))) : std::nullopt; }

const Node& term_of(const Node& reduction) {
  const Node* clause = &reduction.operands.front();
  while (is_clause(*clause)) clause = &clause->operands.back();
  return *clause;
}

/// The same reduction, of another term.
Node with_term(Node reduction, Node term) {
  Node* clause = &reduction.operands.front();
  for (reduction.type = term.type; is_clause(*clause); clause = &clause->operands.back()) clause->type = term.type;
  *clause = std::move(term);
  return reduction;
}

/// A generator's number of iterations, from its start, stop and step.
Node length_of(const std::vector<Node>& loop) {
  return call("max", {make_constant(numeric::Integer(0), 0), call("cdiv", {binary("-", loop[1], loop[0]), loop[2]})});
}

/// Estimates how large the running total gets. The result alone would not tell, if the total rises and falls again.
Node reach_of(const Node& sum) {
  if (sum.op == Op::negate) return reach_of(sum.operands[0]);
  if (sum.op == Op::add || sum.op == Op::subtract)
    return binary("+", reach_of(sum.operands[0]), reach_of(sum.operands[1]));
  if (sum.op != Op::sum_over) return magnitude_of(sum);
  const std::vector<Node>& loop = sum.operands.front().operands;
  const Node half = binary("//", length_of(loop), make_constant(numeric::Integer(2), 0));
  const Node middle = binary("+", loop[0], binary("*", half, loop[2]));
  Node first = sum;
  Node second = sum;
  first.operands.front().operands[1] = second.operands.front().operands[0] = middle;
  return binary("+", magnitude_of(first), magnitude_of(second));
}

/// The sum of `each` over the generator of `sum`, without a loop if that can be avoided.
Node count_over(const Node& sum, Node each) {
  const std::vector<Node>& loop = sum.operands.front().operands;
  const bool varies = contains(each, [](const Node& node) { return node.op == Op::local; });
  if (varies || &loop.back() != &term_of(sum)) return with_term(sum, std::move(each));
  return binary("*", std::move(each), length_of(loop));
}

bool uses_variable_as_value(const Node& node) {
  return node.op == Op::local || (!is_read(node) && std::ranges::any_of(node.operands, uses_variable_as_value));
}

bool rounds_to_integer(const Node& node) {
  const auto is_real = [](const Node& operand) { return operand.type == Type::real; };
  return node.type == Type::integer && node.op != Op::compare && std::ranges::any_of(node.operands, is_real);
}

bool has_rounded_index(const Node& node) { return is_read(node) && contains(node, rounds_to_integer); }

/// Whether the condition may be what keeps the body's indexes in bounds, as in `x[int(p[j])] ... if p[j] < n`.
bool may_guard(const Node& condition, const Node& body) {
  return contains(body, uses_variable_as_value(condition) ? is_read : has_rounded_index);
}

class RoundingAnalysis {
 public:
  RoundingAnalysis(ElementType accumulator, const BoundOfArray& bound_of_array, std::size_t& derived_nodes)
      : unit_(numeric::power_of_two(-1 - fraction_width(accumulator))),
        bound_of_array_(bound_of_array),
        derived_nodes_(derived_nodes) {}

  Amount total(const Node& value) { return total(value, bound_of(value)); }

 private:
  /// relative * |value| + absolute. Most errors are only relative, and so cost no nodes.
  struct Bound {
    double relative = 0;
    Amount absolute{};
  };

  /// The terms of a sum, including those of any sums that it adds up.
  struct Terms {
    Node count;
    Node magnitude;       ///< The sum of their magnitudes.
    double relative = 0;  ///< The greatest of their own relative errors,
    Amount absolute{};    ///< and the sum of their absolute ones.
  };

  static Amount total(const Node& value, Bound bound) {
    return plus(std::move(bound.absolute), bound.relative == 0 ? Amount() : times(value, real(bound.relative)));
  }

  [[noreturn]] static void refuse_size() {
    refuse("these operations nest too deeply for accumulate, whose bound may take {} nodes; keep some in a let",
           kMostDerivedNodes);
  }

  /// Counts a tree that is about to be analysed, or has been built.
  void count_nodes(const Node& tree) {
    derived_nodes_ += node_count(tree);
    if (derived_nodes_ > kMostDerivedNodes) refuse_size();
  }

  Bound bound_of(const Node& node) {
    count_nodes(node);
    Bound bound = by_operator(node);
    if (bound.absolute) count_nodes(*bound.absolute);
    return bound;
  }

  Bound by_operator(const Node& node) {
    switch (node.op) {
      case Op::read_initial: return of_read(node);
      case Op::negate:
      case Op::abs:
      case Op::to_real: return bound_of(node.operands[0]);
      case Op::add:
      case Op::subtract:
      case Op::sum_over: return of_sum(node);
      case Op::multiply:
      case Op::divide: return of_product(node);
      case Op::min:
      case Op::max:
      case Op::min_over:
      case Op::max_over: return {0, of_extreme(node)};
      case Op::floor:
      case Op::ceil:
      case Op::round:
      case Op::truncate:
      case Op::integer_cast:
      case Op::float_cast: return {0, of_step(node)};
      case Op::select: return {0, of_choice(node.operands[0], node.operands[1], node.operands[2])};
      case Op::logical_and:
      case Op::logical_or: return {0, of_connective(node)};
      case Op::compare:
      case Op::logical_not: return {0, doubt_about(node)};
      default: break;
    }
    const bool is_function = node.type == Type::real && !node.operands.empty() && node.operands[0].type == Type::real;
    return is_function ? of_function(node) : Bound();
  }

  Bound of_read(const Node& read) {
    const std::optional<std::size_t> slot = bound_of_array_(read.slot);
    if (!slot) return {};
    return {0, Node{Op::read_initial, Type::real, read.offset, read.operands, *slot, ElementType::f64}};
  }

  Terms terms_of(const Node& node) {
    if (node.op == Op::negate) return terms_of(node.operands[0]);
    if (node.op == Op::sum_over) {
      count_nodes(node);
      Terms each = terms_of(term_of(node));
      Amount absolute = each.absolute ? Amount(with_term(node, std::move(*each.absolute))) : std::nullopt;
      Node magnitude = with_term(node, std::move(each.magnitude));
      absolute = plus(std::move(absolute), doubtful_terms(magnitude));
      return {count_over(node, std::move(each.count)), std::move(magnitude), each.relative, std::move(absolute)};
    }
    if (node.op != Op::add && node.op != Op::subtract) {
      Bound own = bound_of(node);
      return {real(1), magnitude_of(node), own.relative, std::move(own.absolute)};
    }
    Terms a = terms_of(node.operands[0]);
    Terms b = terms_of(node.operands[1]);
    const bool is_fixed = a.count.op == Op::constant && b.count.op == Op::constant;
    return {is_fixed ? real(std::get<double>(a.count.value) + std::get<double>(b.count.value))
                     : binary("+", std::move(a.count), std::move(b.count)),
            binary("+", std::move(a.magnitude), std::move(b.magnitude)), std::max(a.relative, b.relative),
            plus(std::move(a.absolute), std::move(b.absolute))};
  }

  /// The part of a sum of magnitudes that rounding could let through one of its `if`s, or keep out.
  /// A term that an `if` keeps out may be NaN, and is not evaluated at all where that might fail.
  Amount doubtful_terms(const Node& magnitudes) {
    Node sum = with_term(magnitudes, *finite(term_of(magnitudes)));
    Amount doubtful;
    for (Node* clause = &sum.operands.front(); is_clause(*clause); clause = &clause->operands.back()) {
      Amount doubt = clause->op == Op::filter ? doubt_about(clause->operands[0]) : std::nullopt;
      if (!doubt) continue;
      if (may_guard(clause->operands[0], clause->operands.back())) doubt = only_if(clause->operands[0], doubt);
      Node condition = std::exchange(clause->operands[0], *doubt);
      count_nodes(sum);
      doubtful = plus(std::move(doubtful), sum);
      clause->operands[0] = binary("or", std::move(condition), *doubt);
    }
    return doubtful;
  }

  /// Errors of either sign grow as a random walk. Those of one sign, as from truncation or equal terms, add up.
  Bound of_sum(const Node& sum) {
    Terms terms = terms_of(sum);
    if (sum.type == Type::integer) return {0, std::move(terms.absolute)};
    if (terms.count.op == Op::constant) {  // It has no generator, so its reach is its magnitude.
      const double count = std::get<double>(terms.count.value);
      return {0, plus(binary("*", real(unit_ * (sqrt(count) + count / 4) + terms.relative), std::move(terms.magnitude)),
                      std::move(terms.absolute))};
    }
    Node random = binary("+", binary("*", real(unit_), call("sqrt", {terms.count})), real(terms.relative));
    Node leaning = binary("*", real(unit_ / 4), call("min", {terms.count, real(kLongestLeaningRun)}));
    return {0, plus(plus(binary("*", std::move(random), std::move(terms.magnitude)),
                         binary("*", std::move(leaning), reach_of(sum))),
                    std::move(terms.absolute))};
  }

  Bound of_product(const Node& node) {
    const bool divides = node.op == Op::divide;
    const Node& left = node.operands[0];
    const Node& right = node.operands[1];
    Bound a = bound_of(left);
    Bound b = bound_of(right);
    const double own = node.type == Type::integer ? 0 : divides ? kRoundingsInAFunction * unit_ : unit_;
    Amount absolute = plus(divides ? std::move(a.absolute) : times(right, std::move(a.absolute)),
                           times(divides ? node : left, std::move(b.absolute)));
    if (absolute && divides) absolute = binary("/", std::move(*absolute), magnitude_of(right));
    return {a.relative + b.relative + own, std::move(absolute)};
  }

  /// Moves each operand in turn by its error. That needs no derivative, so it serves any row of the operator table.
  Bound of_function(const Node& node) {
    Bound bound{kRoundingsInAFunction * unit_};
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      Amount error = finite(total(node.operands[index]));
      if (!error) continue;
      const auto change = [&](std::string_view direction) {
        Node moved = node;
        moved.operands[index] = binary(direction, node.operands[index], *error);
        return finite(distance(moved, node));
      };
      bound.absolute = plus(std::move(bound.absolute), change("+"));
      // These two jump, so the other direction may matter more. A whole quotient is taken to be exact.
      if (node.op == Op::floor_divide || node.op == Op::remainder) {
        const Node remainder = binary("%", node.operands[0], node.operands[1]);
        bound.absolute = plus(std::move(bound.absolute), only_if(remainder, change("-")));
      }
    }
    return bound;
  }

  /// Moves all the operands outwards. One that is far from the extreme then adds nothing, however large its error.
  Amount of_extreme(const Node& node) {
    const bool is_max = node.op == Op::max || node.op == Op::max_over;
    bool is_exact = true;
    const auto outwards = [&](const Node& operand) {
      Amount error = finite(total(operand));
      is_exact &= !error;
      return error ? binary(is_max ? "+" : "-", operand, std::move(*error)) : operand;
    };
    Node moved = node;
    if (node.op == Op::min_over || node.op == Op::max_over) {
      moved = with_term(node, outwards(term_of(node)));
    } else {
      std::transform(node.operands.begin(), node.operands.end(), moved.operands.begin(), outwards);
      moved = call(is_max ? "max" : "min", std::move(moved.operands));
    }
    return is_exact ? std::nullopt : finite(distance(moved, node));
  }

  /// Rounding to an integer or a type gives another result only if a boundary lies within the operand's error.
  Amount of_step(const Node& node) {
    constexpr double kLargestError = 0x1p53;  // Keeps the results integers.
    const Node& operand = node.operands[0];
    Amount error = total(operand);
    if (!error || operand.type == Type::integer) return error;
    const bool gives_integer = node.type == Type::integer;
    error = finite(gives_integer ? call("min", {std::move(*error), real(kLargestError)}) : std::move(*error));
    const auto moved = [&](std::string_view direction) {
      Node step = node;
      if (step.op == Op::integer_cast) step.op = Op::truncate;  // Wrapping is no error of rounding.
      step.operands[0] = binary(direction, operand, *error);
      return step;
    };
    Amount jump = finite(distance(moved("+"), moved("-")));
    if (!gives_integer) return jump;
    // An operand that is a whole number, as in floor(i / 2), is taken to be exact, unless it may be a whole one off.
    const Node may_be_another{Op::compare, Type::integer, 0, {*error, make_link(">=", real(1), 0)}};
    return only_if(binary("or", binary("%", operand, real(1)), may_be_another), std::move(jump));
  }

  /// If rounding could turn the condition, either side may be the result.
  Amount of_choice(const Node& condition, const Node& then, const Node& otherwise) {
    const Amount doubt = doubt_about(condition);
    const auto if_possible = [&](const Node& chosen, const Node& side) {
      return only_if(doubt ? binary("or", chosen, *doubt) : chosen, total(side));
    };
    return plus(plus(if_possible(condition, then), if_possible(make_unary("not", condition, 0), otherwise)),
                doubt ? only_if(*doubt, distance(then, otherwise)) : std::nullopt);
  }

  /// `a and b` and `a or b` give a, unless they go on to b.
  Amount of_connective(const Node& node) {
    const Node& first = node.operands[0];
    const Node goes_on = node.op == Op::logical_and ? first : make_unary("not", first, 0);
    return plus(total(first), only_if(goes_on, total(node.operands[1])));
  }

  /// Nonzero if rounding could change the condition's truth. It evaluates only the parts that the condition does.
  Amount doubt_about(const Node& condition) {
    count_nodes(condition);
    const std::vector<Node>& operands = condition.operands;
    switch (condition.op) {
      case Op::to_real:
      case Op::logical_not: return doubt_about(operands[0]);
      case Op::logical_and: return plus(doubt_about(operands[0]), only_if(operands[0], doubt_about(operands[1])));
      case Op::logical_or:
        return plus(doubt_about(operands[0]), only_if(make_unary("not", operands[0], 0), doubt_about(operands[1])));
      case Op::compare: return doubt_about_chain(operands[0], std::span(operands).subspan(1));
      default: return condition.type == Type::integer ? doubt_about_integer(condition) : std::nullopt;
    }
  }

  /// For an integer that stands as a condition, such as a let that holds a comparison.
  Amount doubt_about_integer(const Node& value) {
    const Amount error = total(value);
    if (!error) return std::nullopt;
    const Node distance_to_turn = call("max", {magnitude_of(value), real(1)});
    return call("float", {Node{Op::compare, Type::integer, 0, {distance_to_turn, make_link("<=", *error, 0)}}});
  }

  /// An exact tie is taken to be one in the kernel too, or `<` would pass for `<=`.
  Amount doubt_about_chain(const Node& left, std::span<const Node> links) {
    if (links.empty()) return std::nullopt;
    if (links.size() > kMostLinks) refuse_size();
    const Node& right = links.front().operands[0];
    Amount doubt = finite(plus(total(left), total(right)));
    if (doubt) {
      const std::vector<Node> is_near{real(0), make_link("<", distance(left, right), 0), make_link("<=", *doubt, 0)};
      doubt = call("float", {Node{Op::compare, Type::integer, 0, is_near}});
    }
    const Node holds{Op::compare, Type::integer, 0, {left, links.front()}};
    return plus(std::move(doubt), only_if(holds, doubt_about_chain(right, links.subspan(1))));
  }

  double unit_;  // The unit roundoff.
  const BoundOfArray& bound_of_array_;
  std::size_t& derived_nodes_;
};

}  // namespace

std::optional<Node> rounding_bound(const Node& value, ElementType accumulator, const BoundOfArray& bound_of_array,
                                   std::size_t& derived_nodes) {
  // The lets are bounded first. From deep in the analysis, a long chain of them would overflow the stack.
  std::set<std::size_t> arrays;
  contains(value, [&](const Node& node) {
    if (node.op == Op::read_initial) arrays.insert(node.slot);
    return false;
  });
  for (const std::size_t array : arrays) bound_of_array(array);
  return finite(RoundingAnalysis(accumulator, bound_of_array, derived_nodes).total(value));
}

}  // namespace cubin::expr
