#pragma once

#include "check/bound_arguments.hpp"
#include "check/data_owner.hpp"
#include "result/watchdog.hpp"

namespace cubin::check {

/// Modules that an execution has used, for another to go on with.
struct ModuleState {
  Modules modules{};
  /// By buffer, for variables with no init: buffers always start afresh.
  std::map<std::size_t, Bytes> values_at_load{};
};

/// How an execution differs from an ordinary one.
struct Setup {
  std::uint64_t schedule = 0;  ///< As in device::Conditions.
  GuardPageMap guard_pages{};
  ModuleState kept{};             ///< If empty, the modules are in their initial state.
  bool batches_launches = false;  ///< Long loops are quicker, but a fault or a hang is traced only to a batch.
};

/// Result::resume_at for a fault or a hang in a batch: a new process is to run the case without batches.
inline constexpr std::size_t kResumeWithoutBatches = ~std::size_t{0};

/// The fault of one of a batch's launches.
struct FaultInBatch : Error {
  using Error::Error;
};

/// A plan that is ready to launch on a device: modules loaded, buffers filled, arguments bound.
class Execution {
 public:
  /// `number` selects the poison. `program` has the case's data kernels, if it has any. `watchdog`, if given, limits
  /// the time for loading, in which a device may compile PTX.
  Execution(const plan::Plan& plan, unsigned number, DeviceSession& session,
            const std::optional<device_data::Program>& program, const Setup& setup = {}, Watchdog* watchdog = nullptr);

  [[nodiscard]] const DataOwner& data() const { return *data_; }
  [[nodiscard]] ModuleState modules() const;

  /// Queues one of the plan's launches, `count` times. The first call may wait for earlier launches, to read the
  /// buffers that this one takes by value or as textures.
  void queue(std::size_t launch, std::uint64_t count);

  /// Queues the fills and copies that come just before this launch, which may be one past the last.
  void queue_transfers(std::size_t next_launch);

  /// Runs all launches to their end, and returns the data to be judged. Throws if a kernel faults. If one hangs, the
  /// watchdog reports `so_far` with a timeout added.
  std::unique_ptr<DataOwner> run(Watchdog& watchdog, const Result& so_far) &&;

 private:
  /// Launches that are waited for together.
  struct Group {
    std::size_t first = 0;
    std::size_t end = 0;
    bool is_batch = false;
  };

  void load(DeviceSession& session, Watchdog* watchdog);
  [[nodiscard]] Group group_from(std::size_t first) const;
  [[nodiscard]] std::string name_of(const Group& group) const;
  void run_group(const Group& group, const std::string& name);
  void add_warnings(const std::string& launch);

  const plan::Plan& plan_;
  device::Device& device_;
  device::Conditions conditions_;
  bool batches_launches_;
  Modules modules_;
  std::unique_ptr<DataOwner> data_;
  std::vector<device::Kernel*> kernels_;  // One for each launch.
  std::optional<BoundArguments> arguments_;
};

}  // namespace cubin::check
