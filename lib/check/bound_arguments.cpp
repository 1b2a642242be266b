#include "check/bound_arguments.hpp"

#include "device/transfer.hpp"
#include "support/overloaded.hpp"

namespace cubin::check {
namespace {

using plan::Argument;

template <typename T>
Bytes copy_of(const T& value) {
  return {bytes_of(value).begin(), bytes_of(value).end()};
}

Bytes compute_number(const Argument::Computed& given, const case_data::Placement& placement) {
  const std::vector<expr::BufferView> views = placement.views();
  const Deadline deadline(placement.plan.timeout);
  const numeric::Number value = expr::Evaluator(given.expression, views, deadline).value_at().value();
  Bytes bytes = copy_of(in_context(given.expression.formula.where().text(), [&] { return encode(given.type, value); }));
  bytes.resize(size_of(given.type));
  return bytes;
}

bool depends_on_launches(const Argument& argument, const plan::Plan& plan) {
  return std::any_of(argument.deferred.begin(), argument.deferred.end(), [&](const Argument::Deferred& part) {
    if (const auto* const contents = std::get_if<Argument::Contents>(&part.value))
      return !plan.is_wholly(contents->buffer, &plan::Buffer::is_input);
    const auto* const texture = std::get_if<Argument::Texture>(&part.value);
    return texture != nullptr && !plan.is_wholly(texture->buffer, &plan::Buffer::is_input);
  });
}

bool needs_binding(const Argument& argument) { return !argument.pointers.empty() || !argument.deferred.empty(); }

}  // namespace

BoundArguments::BoundArguments(const case_data::Placement& placement)
    : placement_(placement), device_(*placement.device) {
  for (const plan::Launch& launch : placement.plan.launches) {
    for (const std::shared_ptr<const Argument>& argument : launch.arguments) {
      if (needs_binding(*argument) && !depends_on_launches(*argument, placement.plan) &&
          !constant_.contains(argument.get()))
        constant_.emplace(argument.get(), bind(*argument, launch.where));
    }
  }
}

std::span<void*> BoundArguments::pointers(std::size_t launch) {
  const plan::Launch& planned = placement_.plan.launches[launch];
  const auto bytes_for = [&](const Argument& argument) -> const Bytes& {
    if (!needs_binding(argument)) return argument.bytes;
    if (const auto found = constant_.find(&argument); found != constant_.end()) return found->second.bytes;
    const std::pair key(launch, &argument);
    if (!copies_.contains(key)) copies_.emplace(key, bind(argument, planned.where));
    return copies_.at(key).bytes;
  };
  pointers_.clear();
  // The drivers' interfaces lack the const, but only read.
  for (const std::shared_ptr<const Argument>& argument : planned.arguments)
    pointers_.push_back(const_cast<std::uint8_t*>(bytes_for(*argument).data()));
  return pointers_;
}

bool BoundArguments::copies_buffers(std::size_t launch) const {
  const auto& arguments = placement_.plan.launches[launch].arguments;
  return std::any_of(arguments.begin(), arguments.end(),
                     [this](const auto& argument) { return depends_on_launches(*argument, placement_.plan); });
}

BoundArguments::Bound BoundArguments::bind(const Argument& argument, const Location& where) const {
  Bound bound{argument.bytes};
  for (const Argument::Pointer& pointer : argument.pointers) {
    const device::Address address = placement_.buffers[pointer.buffer].address + pointer.byte_offset;
    std::memcpy(&bound.bytes[pointer.position], &address, sizeof address);
  }
  for (const Argument::Deferred& part : argument.deferred) {
    const auto value_of = [&] { return bind_part(part, bound); };
    // A number's errors already name their place in the spec.
    const bool is_number = std::holds_alternative<Argument::Computed>(part.value);
    const Bytes value = is_number ? value_of() : in_context(where.text(), value_of);
    std::copy(value.begin(), value.end(), bound.bytes.data() + part.position);
  }
  return bound;
}

Bytes BoundArguments::bind_part(const Argument::Deferred& part, Bound& bound) const {
  return std::visit(Overloaded{[&](const Argument::Computed& given) { return compute_number(given, placement_); },
                               [&](const Argument::TensorMap& given) { return bind_tensor_map(given, bound); },
                               [&](const Argument::Contents& given) { return contents_of(given.buffer); },
                               [&](const Argument::Texture& given) { return bind_texture(given, bound); }},
                    part.value);
}

Bytes BoundArguments::bind_tensor_map(const Argument::TensorMap& given, Bound& bound) const {
  Bytes encoded = device_.encode(given.map, placement_.buffers[given.buffer].address);
  if (!given.is_in_memory) return encoded;
  std::unique_ptr<device::Memory> memory = device_.allocate({"a tensor map", encoded.size()});
  const device::Address address = memory->address();
  bound.resources.push_back(std::move(memory));
  device_.upload(address, encoded);
  return copy_of(address);
}

Bytes BoundArguments::bind_texture(const Argument::Texture& given, Bound& bound) const {
  std::unique_ptr<device::Texture> texture = device_.make_texture(given.description, contents_of(given.buffer));
  const std::uint64_t handle = texture->handle();
  bound.resources.push_back(std::move(texture));
  return copy_of(handle);
}

Bytes BoundArguments::contents_of(std::size_t buffer) const {
  return device::download(device_, placement_.buffers[buffer].address,
                          placement_.plan.buffers[buffer].layout.size_in_bytes());
}

void check_computed_arguments(const case_data::Placement& placement) {
  for (const plan::Launch& launch : placement.plan.launches) {
    for (const Argument::Computed* number : launch.deferred<Argument::Computed>()) compute_number(*number, placement);
  }
}

}  // namespace cubin::check
