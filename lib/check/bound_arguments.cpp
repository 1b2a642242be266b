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

bool depends_on_launches(const Argument::Deferred& part, const plan::Plan& plan) {
  if (const auto* const contents = std::get_if<Argument::Contents>(&part.value))
    return !plan.buffers[contents->buffer].is_input();
  const auto* const texture = std::get_if<Argument::Texture>(&part.value);
  return texture != nullptr && !plan.buffers[texture->buffer].is_input();
}

}  // namespace

BoundArguments::BoundArguments(const plan::Launch& launch, const case_data::Placement& placement)
    : placement_(placement), device_(*placement.device) {
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const Argument& argument = launch.arguments[index];
    Bytes& bytes = bytes_.emplace_back(argument.bytes);
    for (const Argument::Pointer& pointer : argument.pointers) {
      const device::Address address = placement.buffers[pointer.buffer].address + pointer.byte_offset;
      std::memcpy(&bytes[pointer.position], &address, sizeof address);
    }
    for (const Argument::Deferred& part : argument.deferred) {
      if (depends_on_launches(part, placement.plan)) {
        pending_.push_back({index, &part});
      } else if (std::holds_alternative<Argument::Computed>(part.value)) {
        bind(index, part);  // Its errors already name their place in the spec.
      } else {
        in_context(launch.where.text(), [&] { bind(index, part); });
      }
    }
  }
}

std::vector<void*> BoundArguments::pointers() {
  for (const auto& [argument, part] : std::exchange(pending_, {})) bind(argument, *part);
  std::vector<void*> pointers;
  pointers.reserve(bytes_.size());
  for (Bytes& bytes : bytes_) pointers.push_back(bytes.data());
  return pointers;
}

void BoundArguments::bind(std::size_t argument, const Argument::Deferred& part) {
  const Bytes value =
      std::visit(Overloaded{[&](const Argument::Computed& given) { return compute_number(given, placement_); },
                            [&](const Argument::TensorMap& given) { return bind_tensor_map(given); },
                            [&](const Argument::Contents& given) { return contents_of(given.buffer); },
                            [&](const Argument::Texture& given) { return bind_texture(given); }},
                 part.value);
  std::copy(value.begin(), value.end(), bytes_[argument].data() + part.position);
}

Bytes BoundArguments::bind_tensor_map(const Argument::TensorMap& given) {
  Bytes encoded = device_.encode(given.map, placement_.buffers[given.buffer].address);
  if (!given.is_in_memory) return encoded;
  std::unique_ptr<device::Memory> memory = device_.allocate({"a tensor map", encoded.size()});
  const device::Address address = memory->address();
  resources_.push_back(std::move(memory));
  device_.upload(address, encoded);
  return copy_of(address);
}

Bytes BoundArguments::bind_texture(const Argument::Texture& given) {
  std::unique_ptr<device::Texture> texture = device_.make_texture(given.description, contents_of(given.buffer));
  const std::uint64_t handle = texture->handle();
  resources_.push_back(std::move(texture));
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
