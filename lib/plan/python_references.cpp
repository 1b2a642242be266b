#include "plan/python_references.hpp"

#include "diagnostic/suggestion.hpp"
#include "support/text.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::plan {
namespace {

using reference::Arguments;

[[noreturn]] void refuse_poisoned(const std::string& name) {
  refuse("{0} has no init, so there is nothing to read before the launches; what they leave in it is final.{0}", name);
}

class ReferenceBinder {
 public:
  ReferenceBinder(const spec::Case& chosen, Scope& scope, reference::Calls& calls, const Plan& plan)
      : settings_(chosen.settings), scope_(scope), calls_(calls), plan_(plan) {}

  void bind(data::Python& python, const Buffer& buffer, bool is_init) {
    const std::string context = formatted("{}: {}:{}", python.where.text(), python.path, python.function);
    in_context(context, [&] {
      const std::string path = toolchain::resolved_file(python.path).value_or(python.path);
      reference::Call& call = calls_.find({path, python.function, python.uses_torch}, plan_.timeout);
      scope_.restart_clock();
      Arguments arguments{.seed = plan_.seed};
      for (const reference::Parameter& parameter : call.parameters()) add_argument(parameter, arguments, python);
      if (is_init && python.reads_final) refuse("it reads `final`, or a let that does, so it cannot be an init");
      call.bind(std::move(arguments), buffer.layout.name);
      python.call = [&call, context, layout = buffer.layout, is_complex = buffer.is_complex](
                        std::span<const expr::BufferView> buffers, const Deadline& deadline) {
        return in_context(context, [&] { return call.contents_for(layout, is_complex, buffers, deadline); });
      };
    });
  }

 private:
  void add_argument(const reference::Parameter& parameter, Arguments& arguments, data::Python& python) {
    const std::string& name = parameter.name;
    const std::map<std::string, Arguments::Array> arrays = named_arrays();
    if (name == "final") {
      arguments.final = arrays;
      python.reads_final = true;
    } else if (scope_.is_variable(name)) {
      arguments.values[name] = value_of(name, python.where);
    } else if (const std::optional<std::size_t> let = find_let(name)) {
      const expr::BufferSymbol& symbol = scope_.buffers()[*let];
      arguments.initial[name] = {*let, plan_.buffers[*let].is_complex, symbol.is_single_value()};
      python.initial_reads.push_back(*let);
      python.reads_final |= symbol.reads_final;
    } else if (const auto found = arrays.find(name); found != arrays.end()) {
      const std::size_t buffer = found->second.buffer;
      if (plan_.buffers[buffer].is_poisoned()) {
        if (parameter.has_default) return;
        refuse_poisoned(name);
      }
      arguments.initial.insert(*found);
      python.initial_reads.push_back(buffer);
    } else if (const auto first = arrays.lower_bound(name + "."), end = arrays.lower_bound(name + "/"); first != end) {
      for (auto field = first; field != end; ++field) {  // The names of a record's fields are next to each other.
        if (plan_.buffers[field->second.buffer].is_poisoned()) continue;
        arguments.initial.insert(*field);
        python.initial_reads.push_back(field->second.buffer);
      }
      if (!parameter.has_default &&
          arguments.initial.lower_bound(name + ".") == arguments.initial.lower_bound(name + "/"))
        refuse_poisoned(name);
    } else if (!parameter.has_default) {
      std::vector<std::string> known = scope_.variable_names();
      for (const auto& array : arrays) known.push_back(array.first);
      refuse("its parameter `{}` is no variable, let or buffer of the spec{}", name, suggestion(name, known, "names"));
    }
  }

  [[nodiscard]] std::map<std::string, Arguments::Array> named_arrays() const {
    std::map<std::string, Arguments::Array> arrays;
    for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
      const Buffer& buffer = plan_.buffers[index];
      if (buffer.is_named && !buffer.is_storage()) arrays[buffer.layout.name] = {index, buffer.is_complex};
      if (buffer.is_named && buffer.field)
        arrays[buffer.layout.name].record_axes = plan_.buffers[buffer.field->storage].layout.shape.size() - 1;
    }
    return arrays;
  }

  [[nodiscard]] std::optional<std::size_t> find_let(const std::string& name) const {
    for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
      if (plan_.buffers[index].is_let && plan_.buffers[index].layout.name == name) return index;
    }
    return std::nullopt;
  }

  /// Swept text is a number if it can be evaluated, as "2 ** 10" can, and otherwise a string, as "f16" is.
  Arguments::Value value_of(const std::string& name, const Location& where) {
    const spec::Formula formula = spec::Formula::parse(name, where);
    try {
      Scope trial = scope_;
      const numeric::Number number = trial.number(formula);
      return trial.is_boolean(formula) ? Arguments::Value(trial.boolean(formula)) : number;
    } catch (const Error&) {
      if (!settings_.contains(name)) throw;
      return settings_.at(name).text;
    }
  }

  const spec::Settings& settings_;
  Scope& scope_;
  reference::Calls& calls_;
  const Plan& plan_;
};

}  // namespace

data::Python plan_python(const spec::PythonValues& values, Scope& scope) {
  const auto& [text, where] = values.reference;
  const std::size_t colon = text.rfind(':');
  const std::string function = colon == std::string::npos ? "" : scope.text({text.substr(colon + 1), where});
  if (!is_identifier(function)) refuse_at(where, "a Python reference is written `file.py:function`, not `{}`", text);
  const std::string path = scope.path({text.substr(0, colon), where});
  in_context(where.text(), [&] { return InputFile(path); });
  return {where, path, function, values.uses_torch};
}

void bind_python_references(const spec::Case& chosen, Scope& scope, reference::Calls& calls, Plan& plan) {
  ReferenceBinder binder(chosen, scope, calls, plan);
  for (Buffer& buffer : plan.buffers) {
    for (std::optional<data::Source>* const source : {&buffer.init, &buffer.expect}) {
      if (auto* const python = *source ? std::get_if<data::Python>(&**source) : nullptr)
        binder.bind(*python, buffer, /*is_init=*/source == &buffer.init);
    }
  }
}

}  // namespace cubin::plan
