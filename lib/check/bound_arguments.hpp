#pragma once

#include <map>
#include <unordered_map>

#include "case_data/case_data.hpp"

namespace cubin::check {

/// The launches' arguments in one execution. It owns the textures and tensor maps that they refer to.
class BoundArguments {
 public:
  /// The buffers must be filled. Arguments that no launch can change are bound here, because binding may wait for
  /// the device, and a dependent launch must be free to overlap the one before it.
  explicit BoundArguments(const case_data::Placement& placement);

  /// Returns a pointer to each argument's bytes, valid until the next call. The first call for a launch binds the
  /// arguments that copy a buffer's contents, which it reads once the launches queued so far have ended.
  std::span<void*> pointers(std::size_t launch);

  /// Whether the launch has such arguments.
  [[nodiscard]] bool copies_buffers(std::size_t launch) const;

  /// For when their launches have ended: a loop could otherwise fill the device with textures.
  void release_copies() { copies_.clear(); }

 private:
  struct Bound {
    Bytes bytes;
    std::vector<std::unique_ptr<device::Resource>> resources{};
  };

  [[nodiscard]] Bound bind(const plan::Argument& argument, const Location& where) const;
  Bytes bind_part(const plan::Argument::Deferred& part, Bound& bound) const;
  Bytes bind_tensor_map(const plan::Argument::TensorMap& given, Bound& bound) const;
  Bytes bind_texture(const plan::Argument::Texture& given, Bound& bound) const;
  [[nodiscard]] Bytes contents_of(std::size_t buffer) const;

  const case_data::Placement& placement_;
  device::Device& device_;
  std::unordered_map<const plan::Argument*, Bound> constant_;
  std::map<std::pair<std::size_t, const plan::Argument*>, Bound> copies_;  // For each launch anew.
  std::vector<void*> pointers_;
};

/// Computes the arguments that use addresses, only to find their errors.
void check_computed_arguments(const case_data::Placement& placement);

}  // namespace cubin::check
