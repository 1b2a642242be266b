#pragma once

#include <bitset>
#include <filesystem>

#include "device/properties.hpp"
#include "expr/binder.hpp"
#include "numeric/type_names.hpp"
#include "spec/cases.hpp"
#include "support/deadline.hpp"

namespace cubin::plan {

/// The variables and buffers of one case. It evaluates a spec's formulas and substitutes its texts. A variable is
/// computed when first used.
class Scope {
 public:
  Scope(const spec::Spec& spec, const spec::Case& chosen, const device::Properties& device);

  /// The case's timeout in seconds, which also limits evaluation in this scope.
  [[nodiscard]] double timeout() const { return deadline_.allowance(); }

  /// Called after compiling, which has its own time limit and must not use up the case's.
  void restart_clock() { deadline_ = Deadline(timeout()); }

  /// Computes the variables that nothing has used, so that their errors show too.
  void check_variables();

  numeric::Number number(const spec::Formula& formula);
  /// Evaluates an expression that is already bound and reads no buffer.
  numeric::Number number(const expr::Expression& expression);
  bool boolean(const spec::Formula& formula);

  /// Whether Python would give a bool, as for True or a comparison. Here such a value is just 0 or 1.
  [[nodiscard]] bool is_boolean(const spec::Formula& formula) const { return is_boolean(formula, formula.syntax()); }

  /// These refuse a fraction or a value out of range. `what` names the value in the message.
  numeric::Integer integer(const spec::Formula& formula, std::string_view what, const numeric::Integer& least,
                           const numeric::Integer& greatest);
  std::uint64_t count(const spec::Formula& formula, std::string_view what, std::uint64_t least = 0,
                      std::uint64_t greatest = ~std::uint64_t{0});
  double non_negative(const spec::Formula& formula, std::string_view what);

  /// The text with each `${name}` replaced by its value.
  std::string text(const spec::Text& text);
  numeric::NamedType type(const spec::Text& name);

  /// The text's position among the choices, in any letter case. Refuses any other text, calling it `what`.
  std::size_t choice(const spec::Text& given, std::string_view what, const std::vector<std::string>& choices);

  /// The substituted path, relative to the spec's directory.
  std::string path(const spec::Text& given);
  [[nodiscard]] std::filesystem::path spec_directory() const;

  void add_buffer(expr::BufferSymbol buffer) { symbols_.buffers.push_back(std::move(buffer)); }
  expr::BufferSymbol& last_buffer() { return symbols_.buffers.back(); }
  [[nodiscard]] const std::vector<expr::BufferSymbol>& buffers() const { return symbols_.buffers; }
  [[nodiscard]] bool is_variable(std::string_view name) const {
    return symbols_.constants.contains(name) || symbols_.find_loop_variable(name) != nullptr;
  }

  [[nodiscard]] std::vector<std::string> variable_names() const;

  /// The value of each of the spec's `vars`, after check_variables().
  [[nodiscard]] std::map<std::string, std::string> variable_values() const;

  /// Whether anything so far has used a property of the device.
  [[nodiscard]] bool has_read_device() const { return has_read_device_; }

  /// The loops around the launch that is being planned (plan/loops.hpp).
  struct Iteration {
    std::vector<expr::LoopVariable>& variables;
    std::bitset<spec::kMaxLoopDepth>& were_read;
  };
  Iteration iteration() { return {symbols_.iteration, loop_reads_}; }

  expr::Expression bind(const spec::Formula& formula, expr::Stage stage,
                        std::optional<std::size_t> subject = std::nullopt);

 private:
  /// Gives the name its value, if it is a variable that has none yet.
  void resolve(const std::string& name, const Location& used_at);
  void refuse_if_let(const std::string& name, const Location& used_at) const;
  [[nodiscard]] bool is_boolean(const spec::Formula& formula, const expr::Syntax& part) const;
  const expr::LoopVariable* read_loop_variable(std::string_view name);
  std::string value_as_text(const std::string& name, const Location& used_at);

  const spec::Spec& spec_;
  const spec::Settings& settings_;
  expr::Symbols symbols_;
  std::vector<std::string> resolving_;
  std::bitset<spec::kMaxLoopDepth> loop_reads_;
  bool has_read_device_ = false;
  std::size_t substituted_bytes_ = 0;
  Deadline deadline_;
};

}  // namespace cubin::plan
