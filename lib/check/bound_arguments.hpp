#pragma once

#include "case_data/case_data.hpp"

namespace cubin::check {

/// A launch's arguments in one execution. It owns the textures and tensor maps that they refer to.
class BoundArguments {
 public:
  /// The buffers must be filled. Arguments that no launch can change are bound here, because binding may wait for
  /// the device, and a dependent launch must be free to overlap the one before it.
  BoundArguments(const plan::Launch& launch, const case_data::Placement& placement);

  /// Returns a pointer to each argument's bytes. The first call binds the arguments that copy a buffer's contents,
  /// which it reads once the launches queued so far have ended.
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

  const case_data::Placement& placement_;
  device::Device& device_;
  std::vector<Bytes> bytes_;  // Of each argument.
  std::vector<Pending> pending_;
  std::vector<std::unique_ptr<device::Resource>> resources_;
};

/// Computes the arguments that use addresses, only to find their errors.
void check_computed_arguments(const case_data::Placement& placement);

}  // namespace cubin::check
