#include "emulator/warp.hpp"

#include <utility>

#include "emulator/cluster.hpp"
#include "support/error.hpp"

namespace cubin::emulator {
namespace {

constexpr std::uint32_t kNever = ~std::uint32_t{0};
constexpr std::uint32_t kLoopsInTimeSlice = 1024;
// A path yields after this many polling iterations: enough for 32 lanes to win a compare-and-swap one after another.
// An iteration that changes no memory counts for more.
constexpr std::uint32_t kSpinLimit = 64;
constexpr std::uint32_t kIdlePollWeight = 8;
// Lanes that stayed apart for good would run one at a time. So in a time slice, the schedule picks only so many paths.
constexpr std::uint32_t kFreePicksInTimeSlice = 32;

}  // namespace

Warp::Warp(Block& block, Scheduler& scheduler, std::uint32_t index)
    : stacks(block.poisoner()),
      block_(block),
      scheduler_(scheduler),
      index_(index),
      kernel_(block.program().kernel_function()),
      threads_(kAllLanes >> (kWarpSize - std::min(block.info().thread_count() - first_thread(), kWarpSize))) {
  const Program& program = block.program();
  constexpr std::size_t kCacheLine = 64;
  registers_.reset(
      static_cast<VectorRegister*>(std::aligned_alloc(kCacheLine, program.register_count * sizeof(VectorRegister))));
  if (!registers_) throw std::bad_alloc();
  std::fill_n(registers(0), program.register_count, VectorRegister{});
  registers(kFramePointer)->fill(kLocalBase);
  for (RegisterIndex reg = kFirstConstant; const std::uint32_t constant : program.constants)
    registers(reg++)->fill(constant);
  for (const RegisterIndex reg : program.shared_addresses)
    registers(reg)->fill(registers(reg)->front() + block.info().window());
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Extent thread = coordinates_in(block.info().size, first_thread() + lane);
    for (std::size_t axis = 0; axis < thread.size(); ++axis) thread_indexes_[axis][lane] = thread[axis];
  }
  if (block.launch().tracks_unset) unset_ = std::make_unique<UnsetTracker>(program.register_count);
}

void Warp::compute_invariants() {
  for (const Step& step : block_.program().invariant_steps) step.run(*this, step, kAllLanes);
}

/// Values left by an earlier block would make results depend on which core ran it.
void Warp::reset_registers() {
  const Program& program = block_.program();
  for (const RegisterIndex reg : program.unassigned) registers(reg)->fill(kUndefinedWord);
  if (unset_) unset_->reset(program.unassigned);
  if (!program.keeps_state_in_registers) return;
  registers(kCarryFlag)->fill(0);
  registers(kFramePointer)->fill(kLocalBase);
  for (RegisterIndex reg = kernel_.first_register + kernel_.register_count; reg < program.register_count; ++reg)
    registers(reg)->fill(kUndefinedWord);
}

void Warp::reset() {
  reset_registers();
  stacks.reset(kernel_.frame_size);
  for (CopyQueue& queue : copies_) queue.clear();
  slept = 0;

  live_ = threads_;
  ready_.clear();
  ready_.add({kernel_.entry, live_});
  waiters_.clear();
  barrier_.reset();
  running_ = yielded_ = 0;
  iteration_ = {};
  if (std::exchange(has_read_flags_, false)) recent_flags_ = {};
}

template <bool kTracksUnset>
void Warp::run_path() {
  const Step* const steps = block_.program().steps.data();
  std::uint64_t& ticks = block_.ticks();
  // The inner loop has its own count, so that fetching a step need not wait for what the last may have stored.
  while (next_step_ < stop_step_) {
    std::uint32_t next = next_step_;
    has_jumped_ = false;
    do {
      const Step& step = steps[next];
      next_step_ = ++next;
      ++ticks;
      const Mask lanes = step.guard == kNoGuard ? running_ : lanes_past_guard(step);
      if constexpr (kTracksUnset) {
        unset_->run(*this, step, running_, lanes);
      } else if (lanes != 0) [[likely]] {
        step.run(*this, step, lanes);
      }
    } while (next < stop_step_ && !has_jumped_);
  }
}

[[gnu::noinline]] Mask Warp::lanes_past_guard(const Step& step) {
  return running_ & (mask_of(*registers(step.guard)) ^ step.guard_inversion);
}

[[gnu::always_inline]] inline bool Warp::pick_path() {
  const std::span<const Path> paths = ready_.all();
  const auto first_to_run = [&](std::size_t position) {
    while (position != paths.size() && (paths[position].lanes & ~yielded_) == 0) ++position;
    return position;
  };
  std::size_t position = paths.size();
  if (free_picks_left_ != 0 && paths.size() > 1) {
    --free_picks_left_;
    position = first_to_run(scheduler_.order_of(paths.size()).first);
  }
  if (position == paths.size()) position = first_to_run(0);
  if (position == paths.size()) {
    yielded_ = 0;
    return false;
  }
  stop_step_ = position + 1 != paths.size() ? paths[position + 1].step : kNever;
  const Path path = ready_.take(position);
  next_step_ = path.step;
  running_ = path.lanes;
  return true;
}

bool Warp::run_time_slice() {
  if (ready_.empty() || barrier_) return false;
  loops_left_ = kLoopsInTimeSlice;
  free_picks_left_ = scheduler_.is_ascending() ? 0 : kFreePicksInTimeSlice;
  spin_count_ = 0;
  has_communicated_ = false;
  while (loops_left_ != 0 && !barrier_ && pick_path()) {
    unset_ ? run_path<true>() : run_path<false>();
    ready_.add({next_step_, std::exchange(running_, 0)});
  }
  return true;
}

void Warp::note_loop(Mask lanes) {
  if (iteration_.polled) spin_count_ += iteration_.changed_memory ? 1 : kIdlePollWeight;
  iteration_ = {};
  const bool slice_is_over = loops_left_ == 0 || --loops_left_ == 0;
  const bool yields = spin_count_ >= kSpinLimit || (slice_is_over && has_communicated_);
  if (yields) {
    spin_count_ = 0;
    yielded_ |= lanes;
    block_.cluster().round.polled = true;
  }
  if (yields || slice_is_over) reschedule();
}

void Warp::jump(Mask lanes, std::uint32_t target) {
  if (target < next_step_) note_loop(lanes);
  const bool would_be_picked =
      ready_.empty() || (target < ready_.all().front().step && yielded_ == 0 && scheduler_.is_ascending());
  if (lanes == running_ && stop_step_ != 0 && would_be_picked) {
    next_step_ = target;
    has_jumped_ = true;
    return;
  }
  running_ &= ~lanes;
  ready_.add({target, lanes});
  reschedule();
}

void Warp::exit(Mask lanes) {
  running_ &= ~lanes;
  live_ &= ~lanes;
  reschedule();
  block_.note_exit(*this);
  if (!waiters_.empty()) release_converged();
}

void Warp::converge(const Step& step, Mask lanes, Mask members) {
  if ((members & live_) == lanes) return run_converged(step, lanes);
  if (step.is_aligned) check_aligned(step, lanes);
  running_ &= ~lanes;
  waiters_.push_back({&step, {next_step_, lanes}, members});
  reschedule();
  release_converged();
}

/// A GPU runs an aligned instruction with whichever lanes are there, or hangs.
void Warp::check_aligned(const Step& step, Mask lanes) const {
  for (const Waiter& waiter : waiters_) {
    if (waiter.step == &step || waiter.step->opcode != step.opcode) continue;
    fault(first_lane(lanes),
          formatted(
              "and thread {} of its warp are at different barriers, which is undefined; the other waits\nat {}\nand "
              "this one",
              first_thread() + first_lane(waiter.resumes.lanes), block_.info().location_of(waiter.resumes.step - 1)));
  }
}

void Warp::run_converged(const Step& step, Mask lanes) {
  if (step.opcode != Opcode::barrier) note_converged(step, lanes);
  unset_ ? unset_->run_converged(*this, step, lanes) : step.inner(*this, step, lanes);
}

void Warp::note_converged(const Step& step, Mask lanes) {
  block_.notify(&Observer::on_converge, actor(lanes), step.opcode != Opcode::collective);
}

void Warp::release_converged() {
  for (std::size_t index = 0; index < waiters_.size();) {
    const Waiter first = waiters_[index];
    const auto belongs = [&](const Waiter& other) {
      const Opcode opcode = first.step->opcode;
      if (opcode != Opcode::collective && opcode != Opcode::sync_warp && opcode != Opcode::barrier)
        return other.step == first.step;
      return other.members == first.members && other.step->inner == first.step->inner &&
             other.step->immediate == first.step->immediate;
    };
    Mask present = 0;
    for (const Waiter& waiter : waiters_) present |= belongs(waiter) ? waiter.resumes.lanes : 0;
    if (present != (first.members & live_)) {
      ++index;
      continue;
    }
    for (const Waiter& waiter : waiters_) {
      if (belongs(waiter)) ready_.add(waiter.resumes);
    }
    std::erase_if(waiters_, belongs);
    // Messages should name the step that the lanes waited at, not the exit that released them.
    const std::uint32_t own_step = std::exchange(next_step_, first.resumes.step);
    run_converged(*first.step, present);
    next_step_ = own_step;
    index = 0;
  }
}

void Warp::wait_at_barrier(unsigned barrier) {
  barrier_ = barrier;
  barrier_step_ = current_step();
  yielded_ = 0;
  reschedule();
}

void Warp::note_flag_read(unsigned lane, std::uint64_t address) {
  has_communicated_ = has_read_flags_ = true;
  std::array<std::uint64_t, 2>& recent = recent_flags_[lane];
  if (address != recent[0] && address != recent[1]) {
    recent = {address, recent[0]};
    return;
  }
  iteration_.polled = true;
  block_.cluster().round.polled = true;
}

void Warp::note_pause() {
  has_communicated_ = true;
  block_.cluster().round.polled = true;
}

std::string Warp::describe(unsigned lane, std::string_view what) const {
  const BlockInfo& info = block_.info();
  return formatted("{} {}\nat {}", info.thread_name(first_thread() + lane), what, info.location_of(current_step()));
}

void Warp::fault(unsigned lane, std::string_view what) const { throw Error(ErrorKind::fault, describe(lane, what)); }

std::vector<Warp::Position> Warp::positions() const {
  if (barrier_ == kClusterBarrier) return {{barrier_step_, live_, "at the cluster's barrier"}};
  if (barrier_ == Warpgroup::kBarrier)
    return {{barrier_step_, live_, "for the rest of the warpgroup to begin a wgmma,"}};
  if (barrier_) return {{barrier_step_, live_, formatted("at barrier {}", *barrier_)}};
  std::vector<Position> positions;
  for (const Path& path : ready_.all())
    positions.push_back({path.step, path.lanes, "in a loop, for memory that nothing will change,"});
  for (const Waiter& waiter : waiters_) {
    const Mask absent = waiter.members & live_ & ~waiter.resumes.lanes;
    positions.push_back(
        {waiter.resumes.step - 1, waiter.resumes.lanes, formatted("for lanes {:#010x} of the warp", absent)});
  }
  return positions;
}

void Warp::add_to(StateHash& hash) const {
  hash.add_all(std::span(registers_.get(), block_.program().register_count));
  hash.add_all(ready_.all());
  for (const Waiter& waiter : waiters_) hash.add(std::size_t{waiter.resumes.step} << 32 | waiter.resumes.lanes);
  hash.add(std::size_t{barrier_.value_or(kNever)} << 32 | yielded_);
  stacks.add_to(hash);
}

}  // namespace cubin::emulator
