#include "plan/arguments.hpp"

#include "image/signature.hpp"
#include "plan/cpp_type.hpp"
#include "plan/packing.hpp"

namespace cubin::plan {
namespace {

using image::Parameter;
using image::ParameterKind;

bool fits_pointer(Packed::Form form, const Parameter& parameter) {
  // AMD's metadata calls a struct of one pointer a pointer too, and HIP's texture objects are pointers.
  const std::string& declared = parameter.declared_type;
  if (form == Packed::Form::aggregate) return declared.empty();
  if (form == Packed::Form::texture) return declared.empty() || declared.starts_with("__hip_texture");
  return form == Packed::Form::pointer || form == Packed::Form::address;
}

bool kind_fits(const Packed& packed, const Parameter& parameter) {
  if (packed.form == Packed::Form::raw) return true;
  const bool is_pointer = packed.form == Packed::Form::pointer;
  const bool is_integer = packed.form == Packed::Form::address || packed.form == Packed::Form::texture ||
                          (packed.form == Packed::Form::scalar && !is_float(packed.scalar_type));
  switch (parameter.kind) {
    case ParameterKind::integer: return is_integer;
    case ParameterKind::pointer: return fits_pointer(packed.form, parameter);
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
  const std::string type = parameter.has_cpp_type() ? image::abbreviated(parameter.declared_type)
                                                    : kKindNames.at(static_cast<std::size_t>(parameter.kind));
  const std::string size = counted(parameter.size, "byte");
  return type.empty() ? size : formatted("{} ({})", type, size);
}

Argument plan_argument(const spec::Argument& given, const image::Kernel& kernel, std::size_t index,
                       const std::string& label, Scope& scope) {
  const Parameter& parameter = kernel.parameters[index];
  Packed packed = pack_argument(given, parameter, scope, kernel.texture_reads);
  const std::size_t size = packed.argument.bytes.size();
  if (size != parameter.size || !kind_fits(packed, parameter)) {
    refuse_at(given.where, "parameter {} of {} is {}, but the argument is {} ({}); {}", index + 1, label,
              describe(parameter), packed.description, counted(size, "byte"),
              std::holds_alternative<spec::Argument::Contents>(given.value)
                  ? "give that buffer the parameter's size"
                  : "write " + spelling_for(&parameter, "..."));
  }
  return std::move(packed.argument);
}

/// Empty unless it points to numbers. Bytes often stand for any type, so they do not count.
std::optional<numeric::ElementType> pointee_of(const Parameter& parameter) {
  const CppType type = parse_cpp_type(parameter.declared_type);
  const auto pointee = type.pointer_depth == 1 ? numeric::parse_type(type.base) : std::nullopt;
  return pointee && size_of(pointee->element) > 1 ? std::optional(pointee->element) : std::nullopt;
}

/// Integers that differ only in their sign mostly give the same bits.
bool are_alike(numeric::ElementType a, numeric::ElementType b) {
  return a == b || (!is_float(a) && !is_float(b) && size_of(a) == size_of(b));
}

}  // namespace

std::vector<std::shared_ptr<const Argument>> plan_arguments(const spec::Launch& launch, const image::Kernel& kernel,
                                                            const std::string& label, Scope& scope,
                                                            HoistedArguments& hoisted) {
  const std::vector<spec::Argument>& given = launch.arguments.value;
  const std::vector<Parameter>& parameters = kernel.parameters;
  if (given.size() != parameters.size()) {
    refuse_at(launch.arguments.where, "{} takes {}, but the launch gives {}{}{}", label,
              counted(parameters.size(), "argument"), given.size(), parameters.empty() ? "" : "; its parameters are ",
              joined(parameters, ", ", describe));
  }
  hoisted.resize(given.size());
  std::vector<std::shared_ptr<const Argument>> arguments(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    arguments[index] = hoisted[index].get(scope, [&] {
      return std::make_shared<const Argument>(plan_argument(given[index], kernel, index, label, scope));
    });
  }
  return arguments;
}

std::vector<std::string> find_mistyped_pointers(const Launch& launch, const image::Kernel& kernel,
                                                const std::string& label, const std::vector<Buffer>& buffers) {
  std::vector<std::string> found;
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const std::vector<Argument::Pointer>& pointers = launch.arguments[index]->pointers;
    const auto pointee = pointers.size() == 1 ? pointee_of(kernel.parameters[index]) : std::nullopt;
    if (!pointee) continue;
    const Buffer& buffer = buffers[pointers.front().buffer];
    if (buffer.is_storage() || are_alike(buffer.layout.type, *pointee)) continue;
    found.push_back(formatted("parameter {} of {} is {}, but its buffer {} holds {}", index + 1, label,
                              kernel.parameters[index].declared_type, buffer.layout.name, name_of(buffer.layout.type)));
  }
  return found;
}

void check_arguments_fit(const Launch& launch, const device::Properties& device) {
  if (!device.has_tensor_maps && !launch.deferred<Argument::TensorMap>().empty()) {
    unsupported_at(launch.where, "{} has no TMA, which a tensor_map needs; that takes an NVIDIA GPU of sm_90 or later",
                   device.name);
  }
  if (!device.has_textures && !launch.deferred<Argument::Texture>().empty())
    unsupported_at(launch.where, "a texture takes an NVIDIA GPU or the CPU device, not {}", device.name);
}

}  // namespace cubin::plan
