#include "check/execution.hpp"

#include "check/explain.hpp"
#include "support/violation.hpp"

namespace cubin::check {
namespace {

// Waiting after a launch, and poisoning shared memory before it, cost several times what a small launch does. So after
// a loop's first iterations, launches go in batches. Their length is prime, so that the poison meets each launch of the
// loop's body in turn.
constexpr std::uint64_t kIterationsBeforeBatches = 64;
constexpr std::size_t kLaunchesInBatch = 127;

/// The conditions are for the case's own launches, and not for the data kernels.
class ScopedConditions {
 public:
  ScopedConditions(device::Device& device, const device::Conditions& conditions) : device_(device) {
    device_.set_conditions(conditions);
  }
  ScopedConditions(const ScopedConditions&) = delete;
  ~ScopedConditions() { device_.set_conditions({}); }

 private:
  device::Device& device_;
};

}  // namespace

Execution::Execution(const plan::Plan& plan, unsigned number, DeviceSession& session,
                     const std::optional<device_data::Program>& program, const Setup& setup, Watchdog* watchdog)
    : plan_(plan),
      device_(session.device()),
      conditions_{setup.schedule, number},
      batches_launches_(setup.batches_launches && device_.monitor() == nullptr),
      modules_(setup.kept.modules) {
  load(session, watchdog);
  for (const auto& [buffer, value] : setup.kept.values_at_load) {
    const plan::Symbol& variable = plan.buffers[buffer].variable.value();
    device_.upload(modules_[variable.code]->address_of(variable.name), value);
  }
  data_ = std::make_unique<DataOwner>(plan, number, session, modules_, program, setup.guard_pages);
  arguments_.emplace(data_->placement());
}

void Execution::load(DeviceSession& session, Watchdog* watchdog) {
  constexpr double kSeconds = 300;
  Result too_slow;
  too_slow.add_problem({FindingKind::invalid, formatted("loading took more than {} s, which is the limit", kSeconds)});
  if (watchdog != nullptr) watchdog->arm(kSeconds, too_slow);
  for (std::size_t code = modules_.size(); code < plan_.code.size(); ++code)
    modules_.push_back(session.load(plan_.code[code]));
  for (const plan::Launch& launch : plan_.launches)
    kernels_.push_back(&modules_[launch.kernel.code]->kernel(launch.kernel.name));
  if (watchdog != nullptr) watchdog->disarm();
}

ModuleState Execution::modules() const {
  ModuleState state{modules_};
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
    const std::optional<Bytes>& value = data_->placement().buffers[index].value_at_load;
    if (value && !plan_.buffers[index].field) state.values_at_load[index] = *value;
  }
  return state;
}

/// A launch that is repeated would say the same again, so only the first warning of each kind is kept.
void Execution::add_warnings(const std::string& launch) {
  if (device_.monitor() == nullptr) return;
  for (const Violation& violation : device_.monitor()->take_warnings()) {
    Finding warning = finding_of(violation);
    warning.message = formatted("{}: {}", launch, warning.message);
    std::vector<Finding>& warnings = data_->launch_warnings;
    if (std::none_of(warnings.begin(), warnings.end(),
                     [&](const Finding& other) { return other.kind == warning.kind; }))
      warnings.push_back(std::move(warning));
  }
}

void Execution::queue(std::size_t launch, std::uint64_t count) {
  const std::span<void*> pointers = arguments_->pointers(launch);
  for (std::uint64_t done = 0; done < count; ++done) kernels_[launch]->launch(plan_.launches[launch].config, pointers);
}

void Execution::queue_transfers(std::size_t next_launch) {
  const auto is_earlier = [&](const plan::Transfer& transfer) { return transfer.next_launch < next_launch; };
  const auto address_of = [this](const plan::Transfer::Place& place) {
    return data_->placement().buffers[place.buffer].address + place.byte_offset;
  };
  for (auto transfer = std::partition_point(plan_.transfers.begin(), plan_.transfers.end(), is_earlier);
       transfer != plan_.transfers.end() && transfer->next_launch == next_launch; ++transfer) {
    if (transfer->source) {
      device_.copy(address_of(transfer->destination), address_of(*transfer->source), transfer->size);
    } else {
      device_.fill(address_of(transfer->destination), transfer->pattern, transfer->size);
    }
  }
}

// Waiting after each launch tells which kernel faulted or hung. A dependent launch must be free to overlap the one
// before it, so those two are waited for together.
Execution::Group Execution::group_from(std::size_t first) const {
  const auto may_batch = [this](std::size_t index) {
    const plan::Launch& launch = plan_.launches[index];
    return batches_launches_ && launch.ordinal >= kIterationsBeforeBatches && !arguments_->copies_buffers(index);
  };
  Group group{first, first + 1};
  for (; group.end < plan_.launches.size(); ++group.end) {
    if (plan_.launches[group.end].config.dependent) continue;
    if (group.end - first >= kLaunchesInBatch || !may_batch(first) || !may_batch(group.end)) break;
    group.is_batch = true;
  }
  return group;
}

std::string Execution::name_of(const Group& group) const {
  constexpr std::size_t kMostListed = 8;
  const auto launches = std::span(plan_.launches).subspan(group.first, group.end - group.first);
  if (group.is_batch || launches.size() > kMostListed)
    return formatted("a launch from {} to {}", launches.front().name(), launches.back().name());
  return joined(launches, " or ", [](const plan::Launch& launch) { return launch.name(); });
}

void Execution::run_group(const Group& group, const std::string& name) {
  std::size_t index = group.first;
  try {
    // Also for the dependent launches that follow, since a kernel between them would end their overlap.
    std::set<const device::Kernel*> poisoned;
    for (; index == group.first || (index < group.end && plan_.launches[index].config.dependent); ++index) {
      if (poisoned.insert(kernels_[index]).second) kernels_[index]->poison_shared_memory(plan_.launches[index].config);
    }
    for (index = group.first; index < group.end; ++index) {
      queue(index, plan_.launches[index].repeat);
      queue_transfers(index + 1);
    }
    device_.synchronize();
  } catch (const Violation& violation) {
    const std::string so_far = name_of({group.first, std::min(index + 1, group.end)});
    throw Violation(violation.rule(), formatted("{}: {}", so_far, violation.what()), violation.buffer());
  } catch (const Error& error) {
    const std::size_t last = std::min(index, group.end - 1);
    const plan::Launch& launch = plan_.launches[last];
    if (error.kind() != ErrorKind::fault) {
      const std::string iteration = launch.iteration.empty() ? "" : "\nin the iteration " + launch.iteration;
      throw Error(error.kind(), formatted("{}: {}{}", launch.where.text(), error.what(), iteration));
    }
    if (group.is_batch) throw FaultInBatch(error.kind(), formatted("{}: {}", name, error.what()));
    throw Error(error.kind(), formatted("{}: {}{}", name_of({group.first, last + 1}), error.what(),
                                        fault_hints(plan_, last, error.what())));
  }
}

std::unique_ptr<DataOwner> Execution::run(Watchdog& watchdog, const Result& so_far) && {
  const ScopedConditions conditions(device_, conditions_);
  if (device_.monitor() != nullptr) device_.monitor()->take_warnings();  // Those of a launch that then failed.
  const Deadline deadline(plan_.timeout);
  const auto watch = [&](std::string_view name, bool is_batch) {
    Result timed_out = so_far;
    timed_out.add_problem({FindingKind::timeout, formatted("{} was still running after {} s", name, plan_.timeout)});
    if (is_batch) timed_out.resume_at = kResumeWithoutBatches;
    watchdog.arm(deadline.seconds_left(), timed_out);
  };
  if (!plan_.transfers.empty()) watch("a fill or a copy", /*is_batch=*/false);
  queue_transfers(0);
  for (Group group; group.end < plan_.launches.size();) {
    group = group_from(group.end);
    const std::string name = name_of(group);
    watch(name, group.is_batch);
    run_group(group, name);
    arguments_->release_copies();
    add_warnings(name);
  }
  watchdog.disarm();
  modules_.clear();  // The data keeps them for as long as it needs them.
  return std::move(data_);
}

}  // namespace cubin::check
