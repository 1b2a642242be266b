#include "plan/arguments.hpp"

#include <bit>

#include "diagnostic/suggestion.hpp"
#include "plan/tensor_map.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using image::Parameter;
using image::ParameterKind;
using numeric::ElementType;

/// An argument, with what the checks need to know about it.
struct Packed {
  enum class Form : std::uint8_t { pointer, scalar, aggregate, raw };

  Form form;
  std::string description;  ///< "i32", "the pointer x"
  Argument argument;
  std::uint64_t alignment = 1;
  ElementType scalar_type{};
};

/// How to pass `value`, which is JSON, to the parameter. Null means a struct's field, of which nothing is known.
std::string spelling_for(const Parameter* parameter, std::string_view value) {
  if (parameter != nullptr && parameter->kind == ParameterKind::pointer) return "a buffer's name, or null";
  const auto typed = [&](std::string_view type) { return formatted(R"({{"{}": {}}})", type, value); };
  if (parameter != nullptr && parameter->float_type) return typed(name_of(*parameter->float_type));
  const std::uint64_t size = parameter != nullptr ? parameter->size : 4;
  if (size > 8 || !std::has_single_bit(size)) return formatted(R"({{"struct": [...]}} or an array of {} bytes)", size);
  if (parameter != nullptr && parameter->kind == ParameterKind::integer) {
    if (const auto declared = numeric::parse_type(parameter->declared_type)) return typed(name_of(*declared));
  }
  const std::string integer = typed(formatted("i{}", 8 * size));
  const bool may_be_float = size > 1 && (parameter == nullptr || parameter->may_be_any_value());
  return may_be_float ? formatted("{} or {}", integer, typed(formatted("f{}", 8 * size))) : integer;
}

class Packer {
 public:
  explicit Packer(Scope& scope) : scope_(scope) {}

  Packed pack(const spec::Argument& given, const Parameter* parameter) {
    using Given = spec::Argument;
    Packed packed =
        std::visit(Overloaded{[](const Given::Null&) { return pointer("null", {}); },
                              [&](const Given::Pointer& value) { return pack_pointer(value, given.where, parameter); },
                              [&](const Given::Numbers& value) { return pack_numbers(value, given.where); },
                              [&](const Given::Struct& value) { return pack_struct(value); },
                              [&](const Given::TensorMap& value) { return pack_tensor_map(value, given.where); },
                              [](const Bytes& value) {
                                return Packed{Packed::Form::raw, "raw bytes", {value, {}}};
                              },
                              [&](const Given::Untyped& value) -> Packed {
                                refuse_at(given.where, "a bare {} has no type, and a guess could be wrong; write {}",
                                          value.spelling, spelling_for(parameter, value.spelling));
                              }},
                   given.value);
    if (given.align) packed.alignment = std::max(packed.alignment, alignment_of(*given.align));
    // A struct's size is a multiple of its alignment. An aligned field's is not: alignas(16) float[3] has 12 bytes.
    if (std::holds_alternative<Given::Struct>(given.value)) {
      packed.argument.bytes.resize(align_up(packed.argument.bytes.size(), packed.alignment));
    }
    return packed;
  }

 private:
  static Packed pointer(std::string description, std::vector<Argument::Pointer> target) {
    return {Packed::Form::pointer,
            std::move(description),
            {Bytes(sizeof(device::Address)), std::move(target)},
            sizeof(device::Address)};
  }

  std::uint64_t alignment_of(const spec::Formula& formula) {
    constexpr std::uint64_t kMaxAlignment = 4096;
    const std::uint64_t alignment = scope_.count(formula, "align", 1, kMaxAlignment);
    if (!std::has_single_bit(alignment))
      refuse_at(formula.where(), "align must be a power of two, but it is {}", alignment);
    return alignment;
  }

  std::size_t find_buffer(const std::string& given, const Location& where, const Parameter* parameter) {
    const std::string name = scope_.text({given, where});
    std::vector<std::string> known;
    for (const expr::BufferSymbol& buffer : scope_.buffers()) known.push_back(buffer.layout.name);
    const auto index = static_cast<std::size_t>(std::find(known.begin(), known.end(), name) - known.begin());
    if (index == known.size() && name == "null") refuse_at(where, "a null pointer is written null, without quotes");
    if (index == known.size() && (scope_.is_variable(name) || !is_identifier(name))) {
      refuse_at(where, "`{}` is {}not a buffer, and a scalar needs a type; write {}", name,
                is_identifier(name) ? "a variable, " : "", spelling_for(parameter, formatted("\"{}\"", name)));
    }
    if (index == known.size()) refuse_at(where, "there is no buffer `{}`{}", name, suggestion(name, known, "buffers"));
    return index;
  }

  Packed pack_tensor_map(const spec::Argument::TensorMap& given, const Location& where) {
    constexpr std::uint64_t kAlignment = 64;
    const std::size_t index = find_buffer(given.buffer, where, nullptr);
    device::TensorMap map = plan_tensor_map(given, scope_.buffers()[index].layout, where, scope_);
    return {Packed::Form::aggregate,
            "a tensor map",
            {Bytes(device::TensorMap::kEncodedSize), {{0, index, 0, std::move(map)}}},
            kAlignment};
  }

  Packed pack_pointer(const spec::Argument::Pointer& given, const Location& where, const Parameter* parameter) {
    const std::size_t index = find_buffer(given.buffer, where, parameter);
    const numeric::Layout& layout = scope_.buffers()[index].layout;
    const std::string& name = layout.name;
    const std::uint64_t offset =
        given.offset ? scope_.count(*given.offset, "an offset into " + name, 0, layout.count) : 0;
    return pointer("the pointer " + name, {{0, index, offset * size_of(layout.type)}});
  }

  Packed pack_numbers(const spec::Argument::Numbers& given, const Location& where) {
    const numeric::NamedType type = scope_.type(given.type);
    const spec::ValueList& values = given.values;
    if (values.items.empty()) refuse_at(where, "this array is empty");
    if (type.is_complex && (values.shape.empty() || values.shape.back() != 2))
      refuse_at(where, "a complex number is written [re, im]");

    const ElementType element = type.element;
    Packed packed{Packed::Form::scalar,
                  std::string(name_of(type)),
                  {Bytes(values.items.size() * size_of(element)), {}},
                  std::uint64_t{size_of(element)} * (type.is_complex ? 2 : 1),
                  element};
    if (values.items.size() > 1) packed.form = Packed::Form::aggregate;
    if (values.items.size() > (type.is_complex ? 2 : 1)) packed.description = "an array of " + packed.description;
    for (std::size_t index = 0; index < values.items.size(); ++index) {
      const numeric::Number value = scope_.number(values.items[index]);
      const std::uint64_t bits = in_context(values.items[index].where().text(), [&] { return encode(element, value); });
      store_element(element, packed.argument.bytes.data(), index, bits);
    }
    return packed;
  }

  Packed pack_struct(const spec::Argument::Struct& given) {
    Packed packed{Packed::Form::aggregate, "a struct", {}};
    Bytes& bytes = packed.argument.bytes;
    for (const spec::Argument& given_field : given.fields) {
      const Packed field = pack(given_field, nullptr);
      bytes.resize(align_up(bytes.size(), field.alignment));
      for (Argument::Pointer target : field.argument.pointers) {
        target.position += bytes.size();
        packed.argument.pointers.push_back(target);
      }
      append(bytes, field.argument.bytes);
      packed.alignment = std::max(packed.alignment, field.alignment);
    }
    if (bytes.empty()) bytes.resize(1);
    return packed;
  }

  Scope& scope_;
};

bool kind_fits(const Packed& packed, const Parameter& parameter) {
  if (packed.form == Packed::Form::raw) return true;
  const bool is_pointer = packed.form == Packed::Form::pointer;
  const bool is_integer = packed.form == Packed::Form::scalar && !is_float(packed.scalar_type);
  switch (parameter.kind) {
    case ParameterKind::integer: return is_integer;
    case ParameterKind::pointer:  // AMD's metadata says that of a struct of one pointer too.
      return is_pointer || (packed.form == Packed::Form::aggregate && parameter.declared_type.empty());
    case ParameterKind::not_pointer: return !is_pointer;
    case ParameterKind::integer_or_pointer: return is_integer || is_pointer;
    case ParameterKind::floating:
      return packed.form == Packed::Form::scalar && packed.scalar_type == parameter.float_type;
    case ParameterKind::unknown: break;
  }
  return true;
}

/// "float, 4 bytes"
std::string describe(const Parameter& parameter) {
  constexpr std::array kKindNames{"", "an integer", "a float", "a pointer", "an integer or a pointer", "a value"};
  const std::string type =
      parameter.has_cpp_type() ? parameter.declared_type : kKindNames.at(static_cast<std::size_t>(parameter.kind));
  const std::string size = counted(parameter.size, "byte");
  return type.empty() ? size : formatted("{} ({})", type, size);
}

}  // namespace

std::vector<Argument> plan_arguments(const spec::Launch& launch, const image::Kernel& kernel, const std::string& label,
                                     Scope& scope) {
  const std::vector<spec::Argument>& given = launch.arguments.value;
  const std::vector<Parameter>& parameters = kernel.parameters;
  if (given.size() != parameters.size()) {
    refuse_at(launch.arguments.where, "{} takes {}, but the launch gives {}{}{}", label,
              counted(parameters.size(), "argument"), given.size(), parameters.empty() ? "" : "; its parameters are ",
              joined(parameters, ", ", describe));
  }
  std::vector<Argument> arguments;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Parameter& parameter = parameters[index];
    Packed packed = Packer(scope).pack(given[index], &parameter);
    const std::size_t size = packed.argument.bytes.size();
    if (size != parameter.size || !kind_fits(packed, parameter)) {
      refuse_at(given[index].where, "parameter {} of {} is {}, but the argument is {} ({}); write {}", index + 1, label,
                describe(parameter), packed.description, counted(size, "byte"), spelling_for(&parameter, "..."));
    }
    arguments.push_back(std::move(packed.argument));
  }
  return arguments;
}

void check_arguments_fit(const Launch& launch, const device::Properties& device) {
  for (const Argument& argument : launch.arguments) {
    for (const Argument::Pointer& pointer : argument.pointers) {
      if (!pointer.map || device.has_tensor_maps) continue;
      unsupported_at(launch.where,
                     "{} has no TMA, which a tensor_map needs; that takes an NVIDIA GPU of sm_90 or later",
                     device.name);
    }
  }
}

}  // namespace cubin::plan
