// The two ways to evaluate an expression on the host. Each thread needs evaluators of its own.
#pragma once

#include "expr/interpreter.hpp"

namespace cubin::expr {

/// Thrown in place of an error that came after unknown contents were read, and so may not happen with the real ones.
struct Undecidable : std::exception {};

/// The Error for an evaluation that cannot finish before its deadline.
struct OutOfTime : Error {
  using Error::Error;
};

/// Computes one value at a time, with exact integers. Its errors give the place in the spec and name the element.
///
/// Unknown buffer contents read as a placeholder, so that a spec's index errors can be found without a launch.
class Evaluator {
 public:
  Evaluator(const Expression& expression, std::span<const BufferView> buffers, const Deadline& deadline)
      : interpreter_(expression, buffers, deadline) {}

  /// The value for element `index` of the expression's subject. Empty if it depends on unknown contents.
  std::optional<numeric::Number> value_at(std::uint64_t index = 0);

  /// That value, encoded in the subject's element type. 0 if it depends on unknown contents.
  std::uint64_t element_at(std::uint64_t index);

  /// Whether the latest value depended on unknown contents.
  [[nodiscard]] bool is_unknown() const { return interpreter_.math.has_stopped; }

  /// See StatusFlags.
  [[nodiscard]] bool has_dropped_nan() const { return interpreter_.math.has_dropped_nan; }

  /// After an `all` or `any` that a term decided, its loop variables keep the values that they had for that term.
  [[nodiscard]] const numeric::Integer& local(std::size_t slot) const { return interpreter_.local(slot); }

 private:
  template <typename Consume>
  void run(std::uint64_t index, const Consume& consume);

  Interpreter<ExactArithmetic, 1> interpreter_;
};

/// Computes consecutive elements together, many times faster, and with the same bits as Evaluator. It gives up on a
/// batch that has an error, an integer beyond 64 bits or unknown contents; Evaluator must then compute that batch.
class BatchEvaluator {
 public:
  static constexpr std::uint64_t kSize = kMostLanes;

  BatchEvaluator(const Expression& expression, std::span<const BufferView> buffers, const Deadline& deadline)
      : interpreter_(expression, buffers, deadline) {}

  /// Stores element `first + lane` in `array`, as the subject's type, for each lane of the mask. Returns false if it
  /// gave up.
  bool store(std::uint64_t first, LaneMask mask, std::uint8_t* array);

  /// The lanes of the mask whose elements are true. Empty if it gave up.
  std::optional<LaneMask> test(std::uint64_t first, LaneMask mask);

  /// For an expression with no subject, as a double. Empty if it gave up.
  std::optional<double> value();

  /// For the batch that was last computed.
  [[nodiscard]] bool has_dropped_nan() const { return interpreter_.math.has_dropped_nan; }

 private:
  template <typename Consume>
  bool run(std::uint64_t first, LaneMask mask, const Consume& consume);

  Interpreter<Int64Arithmetic, kSize> interpreter_;
  unsigned failures_in_a_row_ = 0;
};

inline bool is_true(const numeric::Number& number) { return numeric::to_double(number) != 0; }

}  // namespace cubin::expr
