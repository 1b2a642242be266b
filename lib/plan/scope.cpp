#include "plan/scope.hpp"

#include <cmath>
#include <utility>

#include "diagnostic/suggestion.hpp"
#include "expr/evaluator.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using numeric::Integer;
using numeric::Number;
using spec::Formula;

constexpr double kDefaultTimeout = 60;
constexpr std::size_t kMaxVariableDepth = 200;
constexpr std::size_t kMaxSubstitutedMebibytes = 16;

/// "it is 0", or "`n // 1024` is 0".
std::string show(const Formula& formula, const Number& value) {
  const std::string text = numeric::text_of(value);
  return text == formula.text() ? "it is " + text : formatted("`{}` is {}", formula.text(), text);
}

}  // namespace

Scope::Scope(const spec::Spec& spec, const spec::Case& chosen, const device::Properties& device)
    : spec_(spec), settings_(chosen.settings), deadline_(kDefaultTimeout) {
  for (const auto& variable : spec.variables) symbols_.constants[variable.first];
  for (const auto& [name, setting] : settings_) symbols_.constants[name] = setting.number;
  symbols_.constants["device.sms"] = Integer(device.multiprocessors);
  symbols_.constants["device.max_shared"] = Integer(device.max_shared_bytes);
  if (!spec.timeout) return;
  constexpr double kSecondsForTimeout = 2;  // Its own expression has no other limit.
  deadline_ = Deadline(kSecondsForTimeout);
  const double seconds = non_negative(*spec.timeout, "timeout");
  if (seconds == 0) refuse_at(spec.timeout->where(), "timeout must be more than 0 seconds");
  deadline_ = Deadline(seconds);
}

void Scope::check_variables() {
  for (const auto& [name, formula] : spec_.variables) resolve(name, formula.where());
}

std::map<std::string, std::string> Scope::variable_values() const {
  std::map<std::string, std::string> values;
  for (const auto& variable : spec_.variables)
    values[variable.first] = numeric::text_of(symbols_.constants.at(variable.first).value());
  return values;
}

void Scope::resolve(const std::string& name, const Location& used_at) {
  if (read_loop_variable(name) != nullptr) return;
  has_read_device_ |= name.starts_with("device.");
  const auto constant = symbols_.constants.find(name);
  if (constant == symbols_.constants.end() || constant->second) return;
  if (const auto start = std::find(resolving_.begin(), resolving_.end(), name); start != resolving_.end()) {
    refuse_at(used_at, "the variables form a cycle: {} -> {}", joined(std::span(start, resolving_.end()), " -> "),
              name);
  }
  if (resolving_.size() == kMaxVariableDepth)
    refuse_at(used_at, "the variables nest more than {} levels deep", kMaxVariableDepth);

  resolving_.push_back(name);
  std::vector<expr::LoopVariable> iteration = std::exchange(symbols_.iteration, {});  // It is declared outside loops.
  const auto setting = settings_.find(name);
  constant->second = number(setting != settings_.end() ? Formula::parse(setting->second.text, setting->second.where)
                                                       : spec_.variables.at(name));
  symbols_.iteration = std::move(iteration);
  resolving_.pop_back();
}

const expr::LoopVariable* Scope::read_loop_variable(std::string_view name) {
  const expr::LoopVariable* const variable = symbols_.find_loop_variable(name);
  if (variable != nullptr) loop_reads_.set(static_cast<std::size_t>(variable - symbols_.iteration.data()));
  return variable;
}

void Scope::refuse_if_let(const std::string& name, const Location& used_at) const {
  if (std::any_of(spec_.lets.begin(), spec_.lets.end(), [&](const spec::Let& let) { return let.name == name; })) {
    refuse_at(used_at, "the let {} is computed with the buffers' data, but this is needed sooner; use a variable",
              name);
  }
}

expr::Expression Scope::bind(const Formula& formula, expr::Stage stage, std::optional<std::size_t> subject) {
  for (const std::string& name : formula.free_names()) {
    if (stage < expr::Stage::filling && symbols_.find_loop_variable(name) == nullptr)
      refuse_if_let(name, formula.where());
    resolve(name, formula.where());
  }
  return expr::bind(formula, symbols_, stage, subject);
}

Number Scope::number(const Formula& formula) { return number(bind(formula, expr::Stage::planning)); }

Number Scope::number(const expr::Expression& expression) {
  return expr::Evaluator(expression, {}, deadline_).value_at().value();
}

bool Scope::boolean(const Formula& formula) { return expr::is_true(number(formula)); }

bool Scope::is_boolean(const Formula& formula, const expr::Syntax& part) const {
  using Kind = expr::Syntax::Kind;
  const auto is_child = [&](std::size_t index) { return is_boolean(formula, part.children[index]); };
  const std::string& text = part.text;
  switch (part.kind) {
    case Kind::number: return is_letter(formula.text().at(part.offset));
    case Kind::comparison: return true;
    case Kind::unary: return text == "not";
    case Kind::binary:
      return (text == "and" || text == "or" || text == "&" || text == "|" || text == "^") && is_child(0) && is_child(1);
    case Kind::conditional: return is_child(0) && is_child(2);
    case Kind::call: return text == "bool" || text == "all" || text == "any" || text == "isnan" || text == "isinf";
    case Kind::name: break;
    default: return false;
  }
  if (symbols_.find_loop_variable(text) != nullptr) return false;
  if (const auto found = settings_.find(text); found != settings_.end()) {
    const spec::Setting& setting = found->second;
    return setting.number ? is_letter(setting.text.front()) : is_boolean(Formula::parse(setting.text, setting.where));
  }
  const auto variable = spec_.variables.find(text);
  return variable != spec_.variables.end() && is_boolean(variable->second);
}

Integer Scope::integer(const Formula& formula, std::string_view what, const Integer& least, const Integer& greatest) {
  const Number value = number(formula);
  const std::optional<Integer> whole = numeric::to_whole(value);
  if (const double real = numeric::to_double(value); !whole && std::trunc(real) != real) {
    const bool divides = formula.text().find('/') != std::string::npos;
    refuse_at(formula.where(), "{} must be a whole number, but {}{}", what, show(formula, value),
              divides ? "; cdiv(a, b) rounds up, and a // b rounds down" : "");
  }
  if (whole ? *whole < least : numeric::to_double(value) < 0) {
    refuse_at(formula.where(), "{} must be at least {}, but {}", what, least.text(), show(formula, value));
  }
  if (!whole || *whole > greatest)
    refuse_at(formula.where(), "{} must be at most {}, but {}", what, greatest.text(), show(formula, value));
  return *whole;
}

std::uint64_t Scope::count(const Formula& formula, std::string_view what, std::uint64_t least, std::uint64_t greatest) {
  return integer(formula, what, least, greatest).wrapped();
}

double Scope::non_negative(const Formula& formula, std::string_view what) {
  const Number value = number(formula);
  const double real = numeric::to_double(value);
  if (!std::isfinite(real) || real < 0)
    refuse_at(formula.where(), "{} must be finite and not negative, but {}", what, show(formula, value));
  return real;
}

std::vector<std::string> Scope::variable_names() const {
  std::vector<std::string> names;
  names.reserve(symbols_.constants.size());
  for (const auto& constant : symbols_.constants) names.push_back(constant.first);
  return names;
}

std::string Scope::value_as_text(const std::string& name, const Location& used_at) {
  if (const expr::LoopVariable* const variable = read_loop_variable(name)) return variable->value.text();
  if (const auto setting = settings_.find(name); setting != settings_.end()) return setting->second.text;
  if (!is_variable(name)) {
    refuse_if_let(name, used_at);
    refuse_at(used_at, "there is no variable `{}`{}", name, suggestion(name, variable_names(), "variables"));
  }
  resolve(name, used_at);
  return numeric::text_of(*symbols_.constants.at(name));
}

std::string Scope::text(const spec::Text& text) {
  const std::string_view source = text.value;
  std::string result;
  for (std::size_t at = 0; at < source.size();) {
    if (source.substr(at, 3) == "$${") {
      result += "${";
      at += 3;
    } else if (source.substr(at, 2) == "${") {
      const Location where = text.where.advanced(1 + at);
      const std::size_t close = source.find('}', at);
      if (close == std::string_view::npos) refuse_at(where, "this ${{ is never closed; a literal one is written $${{");
      const std::string value = value_as_text(std::string(trimmed(source.substr(at + 2, close - at - 2))), where);
      substituted_bytes_ += value.size();
      if (substituted_bytes_ > kMaxSubstitutedMebibytes << 20)
        refuse_at(where, "the ${{...}} of this case come to over {} MiB, which is the limit", kMaxSubstitutedMebibytes);
      result += value;
      at = close + 1;
    } else {
      result += source[at++];
    }
  }
  return result;
}

numeric::NamedType Scope::type(const spec::Text& name) {
  const std::string spelling = text(name);
  const std::optional<numeric::NamedType> type = numeric::parse_type(spelling);
  if (!type)
    refuse_at(name.where, "there is no type `{}`; the types are {}", spelling, joined(numeric::type_names(), ", "));
  return *type;
}

std::size_t Scope::choice(const spec::Text& given, std::string_view what, const std::vector<std::string>& choices) {
  return index_of_choice({text(given), given.where}, what, choices);
}

std::filesystem::path Scope::spec_directory() const { return std::filesystem::path(spec_.path).parent_path(); }

std::string Scope::path(const spec::Text& given) {
  const std::string relative = text(given);
  if (relative.empty()) refuse_at(given.where, "the path is empty");
  std::string path = spec_directory() / relative;
  // In JSON, the \n of sub\new.cu is a line break.
  if (relative.find_first_of("\\\b\f\n\r\t") != std::string::npos && !path_exists(path))
    refuse_at(given.where, "there is no such file, and this path has a backslash; write paths with /");
  return path;
}

}  // namespace cubin::plan
