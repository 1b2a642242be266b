#pragma once

#include <exception>
#include <span>

#include "expr/expression.hpp"
#include "numeric/layout.hpp"
#include "support/deadline.hpp"

namespace cubin::expr {

/// What an expression can see of a buffer. Contents that are not known, as when nothing is launched, are null.
struct BufferView {
  const numeric::Layout* layout = nullptr;
  const std::uint8_t* initial = nullptr;
  const std::uint8_t* final = nullptr;
  const std::uint8_t* unwritten = nullptr;  ///< A flag for each element, or null if none is set.
  std::uint64_t address = 0;
};

/// Thrown when `final` reads an element that no kernel wrote. The kernel is at fault, not the spec.
struct UnwrittenRead : std::exception {
  UnwrittenRead(std::size_t read_buffer, std::uint64_t read_index) : buffer(read_buffer), index(read_index) {}

  std::size_t buffer;
  std::uint64_t index;
};

/// Thrown in place of an error that came after unknown contents were read, and so may not happen with the real ones.
struct Undecidable : std::exception {};

/// No thread takes a loop's steps more quickly.
inline constexpr double kMostStepsPerSecond = 1e9;

/// Computes an expression on the host. Errors are located, and name the element. Use one evaluator for each thread.
///
/// Unknown contents read as a made-up value. That lets a spec's index errors be found without a launch.
class Evaluator {
 public:
  Evaluator(const Expression& expression, std::span<const BufferView> buffers, const Deadline& deadline);

  /// The value for the subject's element `index`. Empty if it rests on unknown contents.
  std::optional<numeric::Number> value_at(std::uint64_t index = 0);

  /// The same, as the bits that store it in the subject. 0 if it rests on unknown contents.
  std::uint64_t element_at(std::uint64_t index);

  /// Whether a min, max, all, any or `<` and its kin has made something else of a NaN, as Python's do.
  [[nodiscard]] bool has_dropped_nan() const { return has_dropped_nan_; }

 private:
  using Integer = numeric::Integer;

  struct Range {
    Integer start;
    Integer stop;
    Integer step;
  };

  template <typename Compute>
  auto for_element(std::uint64_t index, const Compute& compute);

  numeric::Number number(const Node& node);
  Integer integer(const Node& node);
  double real(const Node& node);
  bool truth(const Node& node);
  bool truth_of_term(const Node& node);

  template <typename Value>
  Value value(const Node& node);
  template <typename Value>
  Value choose(const Node& node);
  template <typename Value>
  void keep_better(Op op, Value& best, const Value& candidate);
  template <typename Value>
  Value extreme(const Node& node);
  template <typename Visit>
  bool for_each(const Node& clause, const Visit& visit);
  template <typename Visit>
  bool for_each_in(const Range& range, const Node& loop, const Visit& visit);
  Range range_of(const Node& loop);
  /// For a loop that nothing cuts short. Refuses one that could never end in time, without waiting to see.
  Range whole_range_of(const Node& loop);
  Integer sum_of_integers(const Node& sum);
  double sum_of_reals(const Node& loop);

  Integer integer_arithmetic(const Node& node);
  Integer integer_conversion(const Node& node);
  double real_arithmetic(const Node& node);
  double real_conversion(const Node& node);
  bool compare(const Node& node);

  std::uint64_t read(const Node& node);
  std::uint64_t index_below(const Node& operand, std::uint64_t limit, const Node& reader, std::size_t axis);
  void count_step();
  [[noreturn]] void refuse_time(std::string_view verb);

  const Expression& expression_;
  std::span<const BufferView> buffers_;
  const Deadline& deadline_;
  std::vector<Integer> locals_;
  const Node* blamed_ = nullptr;  // Set before each operation that may throw.
  bool guessed_ = false;
  bool has_dropped_nan_ = false;
  std::uint32_t steps_ = 0;
};

bool is_true(const numeric::Number& number);

}  // namespace cubin::expr
