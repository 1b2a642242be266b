// The host's side of one trial: what each buffer held before and after the launches, and what it should hold.
#pragma once

#include "data/compare.hpp"
#include "plan/plan.hpp"

namespace cubin::runner {

/// The poison on each side of a buffer. A multiple of 256, so buffers keep their allocation's alignment.
inline constexpr std::uint64_t kGuardBytes = 4096;

struct Guard {
  std::int64_t first_index = 0;  ///< Counted in elements from the buffer's start.
  Bytes initial;
  Bytes final;
};

struct HostBuffer {
  device::Address address = 0;
  std::optional<Bytes> initial;  ///< Unknown for a module's variable that was not read from a device.
  std::optional<Bytes> final;
  std::vector<Guard> guards;
  data::Flags unwritten;  ///< Of a poisoned buffer. Empty if no element is.
  std::optional<data::Expectation> expectation;
};

class HostData {
 public:
  explicit HostData(const plan::Plan& plan) : plan_(plan), buffers_(plan.buffers.size()) {}

  [[nodiscard]] const plan::Plan& plan() const { return plan_; }
  [[nodiscard]] HostBuffer& operator[](std::size_t index) { return buffers_[index]; }
  [[nodiscard]] const HostBuffer& operator[](std::size_t index) const { return buffers_[index]; }
  [[nodiscard]] std::size_t size() const { return buffers_.size(); }

  [[nodiscard]] bool was_launched() const { return was_launched_; }
  void mark_launched() { was_launched_ = true; }

  /// Computes the inits and the expectations that do not read `final`, so that a wrong spec is refused before anything
  /// is launched. The addresses must be set.
  void prepare();

  /// Fills the buffers that have no init.
  void poison(unsigned trial);
  void make_guards(unsigned trial);

  /// The contents that are known by now, as expressions read them.
  [[nodiscard]] std::vector<expr::BufferView> views() const;

  /// Computes what one buffer should hold.
  [[nodiscard]] data::Expectation expectation_of(std::size_t index, std::span<const expr::BufferView> visible,
                                                 const Deadline& deadline) const;

 private:
  [[nodiscard]] expr::BufferView view_of(std::size_t index) const;
  [[nodiscard]] bool is_known(const expr::Expression& expression) const;
  [[nodiscard]] bool is_known(const data::Source& source) const;

  const plan::Plan& plan_;
  std::vector<HostBuffer> buffers_;
  bool was_launched_ = false;
};

}  // namespace cubin::runner
