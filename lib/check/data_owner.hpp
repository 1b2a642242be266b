#pragma once

#include "case_data/host_data.hpp"
#include "check/device_session.hpp"
#include "check/verdict.hpp"
#include "device_data/program.hpp"

namespace cubin::check {

using Modules = std::vector<std::shared_ptr<plan::LoadedModule>>;        ///< One for each entry of Plan::code.
using UnwrittenMasks = std::map<std::size_t, case_data::UnwrittenMask>;  ///< By buffer.
using GuardPageMap = std::map<std::size_t, device::GuardPages>;          ///< By buffer.

/// Owns one execution's buffers, their guards and their data. The data starts on the device if the case has data
/// kernels, and moves to the host when the device cannot go on. No other code knows where it is.
///
/// The non-const functions look at the results. Execution gives access to them only once the launches have ended.
class DataOwner {
 public:
  /// Allocates and fills the buffers. `execution` selects the poison, and `program` has the data kernels.
  DataOwner(const plan::Plan& plan, unsigned execution, DeviceSession& session, Modules modules,
            const std::optional<device_data::Program>& program, const GuardPageMap& guard_pages = {});
  DataOwner(const DataOwner&) = delete;

  [[nodiscard]] const case_data::Placement& placement() const { return placement_; }

  /// Why the data is on the host. Empty while it is on the device.
  [[nodiscard]] const std::string& host_reason() const { return host_reason_; }

  /// An element is unwritten if it holds its poison and, where its buffer has a mask, is in that mask.
  Verdict judge(const UnwrittenMasks& masks = {});
  void narrow(UnwrittenMasks& masks);

  /// After `judge`, for comparing runs.
  case_data::SavedResult save_result(std::size_t buffer) { return data_->save_result(buffer); }
  data::ElementSet find_changes(std::size_t buffer, const case_data::SavedResult& earlier) {
    return data_->find_changes(buffer, earlier);
  }

  /// Downloads the results and frees the device's memory, unless that is done already.
  const case_data::HostData& move_to_host(const std::string& reason);

  std::vector<Finding> launch_warnings;  ///< From the device's Monitor. They are part of every verdict.

 private:
  case_data::Placement::Buffer place(const plan::Buffer& buffer, std::optional<device::GuardPages> guard_pages);
  void unpack_values_at_load();
  void place_fields();
  void add_guards(std::size_t buffer);
  [[nodiscard]] device::Address address_of(std::size_t buffer, const case_data::Guard& guard) const;
  void with_fallback(const std::function<void()>& work);
  void fall_back(const std::string& reason);
  void collect();

  case_data::Placement placement_;
  Modules modules_;  // Their variables may be buffers.
  std::vector<std::unique_ptr<device::Memory>> allocations_;
  std::vector<std::unique_ptr<device::Memory>> field_allocations_;
  std::shared_ptr<device_data::Kernels> data_kernels_;
  std::unique_ptr<case_data::CaseData> data_;
  case_data::HostData* host_ = nullptr;  // data_, once it is on the host.
  std::string host_reason_;
  bool has_collected_ = false;
  bool has_collected_results_ = false;
};

}  // namespace cubin::check
