#include "plan/triton_modules.hpp"

#include "plan/packing.hpp"
#include "plan/triton_descriptor.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using toolchain::TritonOutput;
using toolchain::TritonRequest;

TritonRequest::Constant value_of(const spec::Formula& formula, Scope& scope) {
  const std::string& text = formula.text();
  if (is_identifier(text) && !scope.is_variable(text) && !expr::is_reserved(text) && text != "inf" && text != "nan" &&
      text != "pi")
    refuse_at(formula.where(), R"(there is no variable `{0}`; a string is written {{"text": "{0}"}})", text);
  const numeric::Number value = scope.number(formula);
  return scope.is_boolean(formula) ? TritonRequest::Constant(scope.boolean(formula)) : value;
}

/// Triton has types of its own too, such as fp8e4b8.
TritonRequest::TypeName type_named(const std::string& name) {
  const std::optional<numeric::NamedType> ours = numeric::parse_type(name);
  return {ours ? std::string(name_of(*ours)) : name};
}

TritonRequest::Constant evaluated(const spec::Constant& constant, Scope& scope) {
  return std::visit<TritonRequest::Constant>(
      Overloaded{[](spec::Constant::None) { return nullptr; },
                 [&](const spec::Formula& formula) { return value_of(formula, scope); },
                 [&](const spec::Text& text) { return scope.text(text); },
                 [&](const spec::Constant::Type& type) { return type_named(scope.text(type.name)); }},
      constant.value);
}

TritonRequest::Argument as_triton_sees(const spec::Argument& given, Scope& scope) {
  using Kind = TritonRequest::Argument::Kind;
  if (const auto* const descriptor = std::get_if<spec::Argument::Descriptor>(&given.value)) {
    if (!descriptor->box)
      refuse_at(given.where, R"(Triton compiles for a descriptor's block shape, so give it: "box": [64, 64])");
    const device::TensorMap view = view_of(*descriptor, given.where, scope);
    TritonRequest::Argument argument{
        .kind = Kind::descriptor, .type = view.type, .shape = view.shape, .pads_with_nan = view.fills_with_nan};
    for (const spec::Formula& size : descriptor->box->value)
      argument.box.push_back(scope.count(size, "a size of the box", 1));
    if (argument.box.size() != view.shape.size()) {
      refuse_at(descriptor->box->where, "the box has {}, but the descriptor has the shape [{}]",
                counted(argument.box.size(), "size"), joined(view.shape, ", "));
    }
    return argument;
  }
  const Packed packed = pack_argument(given, {.size = sizeof(std::int32_t)}, scope);
  if (packed.form == Packed::Form::address) return {Kind::scalar, packed.scalar_type};
  if (packed.form == Packed::Form::scalar)
    return {Kind::scalar, packed.scalar_type,
            scope.number(std::get<spec::Argument::Numbers>(given.value).values.items[0])};
  if (packed.form != Packed::Form::pointer)
    refuse_at(given.where, "Triton source takes buffers, scalars, null and descriptors, but this is {}",
              packed.description);
  if (!packed.argument.deferred.empty()) return {Kind::pointer, numeric::ElementType::i8};  // To a tensor map.
  if (packed.argument.pointers.empty()) return {Kind::null};
  const Argument::Pointer& pointer = packed.argument.pointers.front();
  const numeric::Layout& layout = scope.buffers()[pointer.buffer].layout;
  const bool is_known = layout.type != numeric::ElementType::e8m0;  // Triton takes such scales as bytes.
  return {.kind = Kind::pointer,
          .type = is_known ? layout.type : numeric::ElementType::u8,
          .shape = layout.shape,
          .byte_offset = pointer.byte_offset};
}

TritonRequest triton_request(const spec::Module& module, const spec::Launch& launch, Scope& scope,
                             const Target& target) {
  if (!module.options.empty() || !module.defines.empty() || module.compiler || module.database || module.triton)
    refuse_at(module.where, "Triton source takes only path and include; its options are among the launch's constants");
  TritonRequest request{scope.path(module.path.value()), scope.text(launch.kernel), target.device.architecture};
  in_context(module.where.text(), [&] { return InputFile(request.path); });  // Reports a missing file before Python.
  for (const spec::Text& directory : module.include) request.include.push_back(scope.path(directory));
  for (const auto& [name, constant] : launch.constants) request.constants[name] = evaluated(constant, scope);
  for (const spec::Argument& argument : launch.arguments.value)
    request.arguments.push_back(as_triton_sees(argument, scope));
  return request;
}

TritonKernel kernel_from(const TritonOutput& output, const std::string& path, const Target& target) {
  compiler::Output code;
  append(code.cubin, as_bytes(output.machine_code));
  code.ptx = output.ptx;
  spec::TritonLaunch launch =
      spec::read_triton_metadata(InputFile(path, Bytes(output.metadata.begin(), output.metadata.end())));
  launch.is_passed = output.is_passed;
  return {std::make_shared<const Module>(Module::from_compiled(path, std::move(code), target)), std::move(launch)};
}

}  // namespace

const TritonKernel& TritonModules::load(const spec::Spec& spec, const spec::Launch& launch, Scope& scope,
                                        const Target& target) {
  const TritonRequest request = triton_request(spec.module_of(launch), launch, scope, target);
  return *in_context(launch.where.text(), [&] {
    const std::shared_ptr<const TritonOutput> output = compiler_.compile(request);
    return &kernels_.get({output.get(), target.device.runs_only_ptx},
                         [&] { return kernel_from(*output, request.path, target); });
  });
}

}  // namespace cubin::plan
