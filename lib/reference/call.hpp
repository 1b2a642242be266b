// The calls of Python functions that one case makes.
#pragma once

#include <map>
#include <set>

#include "data/array_file.hpp"
#include "expr/interpreter.hpp"
#include "reference/interpreter.hpp"

namespace cubin::reference {

struct Function {
  std::string path;
  std::string name;
  bool uses_torch = false;
};

struct Parameter {
  std::string name;
  bool has_default = false;
};

/// What a function is given, by name.
struct Arguments {
  using Value = std::variant<bool, numeric::Number, std::string>;

  /// A buffer or a let.
  struct Array {
    std::size_t buffer = 0;
    bool is_complex = false;
    bool is_single_value = false;  ///< It is passed as a Python number.
    std::size_t record_axes = 0;   ///< For a field: how many of its axes are those of the records.
  };

  std::map<std::string, Value> values{};
  std::map<std::string, Array> initial{};
  std::optional<std::map<std::string, Array>> final{};
  std::uint64_t seed = 0;
};

/// A function with its arguments. All of a case's buffers and executions share its results, until something that it
/// read has changed.
class Call {
 public:
  /// Imports the function's file.
  Call(Interpreter& interpreter, Function function, const Deadline& deadline);

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// `output` is the name of a buffer that needs its result.
  void bind(Arguments arguments, const std::string& output);

  /// The result as the buffer's elements.
  Bytes contents_for(const numeric::Layout& layout, bool is_complex, std::span<const expr::BufferView> buffers,
                     const Deadline& deadline);

 private:
  struct Read {
    std::size_t buffer = 0;
    bool is_final = false;
    std::size_t hash = 0;
  };

  struct Outcome {
    std::vector<Read> reads{};
    std::map<std::string, data::Array> results{};
    std::optional<Error> error{};
  };

  [[nodiscard]] JsonObject request_to(std::string_view action) const;
  [[nodiscard]] JsonObject request_to_call(std::span<const expr::BufferView> buffers) const;
  [[nodiscard]] bool is_current(std::span<const expr::BufferView> buffers) const;
  void run(std::span<const expr::BufferView> buffers, const Deadline& deadline);
  JsonObject send_array(const JsonFields& wanted, std::span<const expr::BufferView> buffers);

  Interpreter& interpreter_;
  Function function_;
  std::vector<Parameter> parameters_;
  Arguments arguments_;
  std::set<std::string> outputs_;
  std::optional<Outcome> outcome_;
};

/// The calls of one case. It must outlive that case's plans.
class Calls {
 public:
  explicit Calls(Interpreter& interpreter) : interpreter_(interpreter) {}

  /// `seconds` are allowed for importing its file.
  Call& find(const Function& function, double seconds);

 private:
  Interpreter& interpreter_;
  std::map<std::tuple<std::string, std::string, bool>, Call> calls_;
};

}  // namespace cubin::reference
