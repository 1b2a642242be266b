#pragma once

#include "runner/host_data.hpp"

namespace cubin::runner {

/// A launch's arguments in one trial, with the textures and the memory that they refer to.
class BoundArguments {
 public:
  /// The buffers must be placed and filled. Whatever no launch can change is bound here, because binding may wait for
  /// the device, and a dependent launch must be free to overlap the one before it.
  BoundArguments(const plan::Launch& launch, const HostData& host, device::Device& device);

  /// To each argument's bytes. The first call binds the rest, to what the launches queued so far leave in the buffers.
  std::vector<void*> pointers();

 private:
  struct Pending {
    std::size_t argument = 0;
    const plan::Argument::Deferred* part = nullptr;
  };

  void bind(std::size_t argument, const plan::Argument::Deferred& part);
  Bytes bind_tensor_map(const plan::Argument::TensorMap& given);
  Bytes bind_texture(const plan::Argument::Texture& given);
  [[nodiscard]] Bytes contents_of(std::size_t buffer) const;

  const HostData& host_;
  device::Device& device_;
  std::vector<Bytes> bytes_;  // Of each argument.
  std::vector<Pending> pending_;
  std::vector<std::unique_ptr<device::Resource>> resources_;
};

/// Computes the arguments that use addresses, only for their errors. The addresses must be set.
void check_computed_arguments(const HostData& host);

}  // namespace cubin::runner
