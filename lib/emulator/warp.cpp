#include "emulator/warp.hpp"

#include <utility>

#include "emulator/address_map.hpp"
#include "emulator/block.hpp"
#include "support/error.hpp"

namespace cubin::emulator {
namespace {

constexpr std::uint32_t kNever = ~std::uint32_t{0};
constexpr std::uint32_t kLoopsInShare = 1024;
// Enough for 32 lanes to win a compare-and-swap one after another. A poll that changes nothing counts for more.
constexpr std::uint32_t kPatience = 64;
constexpr std::uint32_t kIdlePollWeight = 8;

}  // namespace

Warp::Warp(Block& block, std::uint32_t index) : block_(block), index_(index), registers_(block.program().plane_count) {
  const std::vector<std::uint32_t>& constants = block.program().constants;
  for (std::size_t plane = 0; plane < constants.size(); ++plane)
    registers_[kFirstConstant + plane].fill(constants[plane]);
}

void Warp::reset() {
  const Program& program = block_.program();
  const Function& kernel = program.functions.at(program.kernel);
  // What an earlier block left would make results depend on which core ran it.
  for (Plane& plane : std::span(registers_).first(kFirstTemporary)) plane.fill(0);
  for (Plane& plane : std::span(registers_).subspan(kernel.first_plane)) plane.fill(kUndefinedWord);
  registers_[kFramePointer].fill(kLocalBase);
  stacks.reset(kernel.frame_size);
  for (AsyncCopies& queue : copies) queue.pending.clear();
  slept = 0;

  const std::uint32_t threads = block_.thread_count() - first_thread();
  live_ = threads >= kWarpSize ? kAllLanes : bit_of(threads) - 1;
  ready_.assign(1, {kernel.entry, live_});
  meetings_.clear();
  barrier_.reset();
  running_ = set_aside_ = 0;
  iteration_ = {};
  recent_flags_ = {};
}

void Warp::run() {
  const Step* const steps = block_.program().steps.data();
  loops_left_ = kLoopsInShare;
  impatience_ = 0;
  has_communicated_ = false;
  while (loops_left_ != 0 && !barrier_ && pick_path()) {
    while (next_step_ < stop_step_) {
      const Step& step = steps[next_step_++];
      const Mask lanes =
          step.guard == kNoGuard ? running_ : running_ & (mask_of(registers_[step.guard]) ^ step.guard_inversion);
      block_.tick();
      if (lanes != 0) step.run(*this, step, lanes);
    }
    make_ready({next_step_, std::exchange(running_, 0)});
  }
}

bool Warp::pick_path() {
  const auto path =
      std::find_if(ready_.begin(), ready_.end(), [this](const Path& each) { return (each.lanes & ~set_aside_) != 0; });
  if (path == ready_.end()) {
    set_aside_ = 0;
    return false;
  }
  next_step_ = path->step;
  running_ = path->lanes;
  const auto next = ready_.erase(path);
  stop_step_ = next != ready_.end() ? next->step : kNever;
  return true;
}

void Warp::make_ready(Path path) {
  if (path.lanes == 0) return;
  const auto place =
      std::find_if(ready_.begin(), ready_.end(), [&](const Path& each) { return each.step >= path.step; });
  if (place != ready_.end() && place->step == path.step) {
    place->lanes |= path.lanes;
  } else {
    ready_.insert(place, path);
  }
}

void Warp::note_loop(Mask lanes) {
  if (iteration_.polled) impatience_ += iteration_.changed_memory ? 1 : kIdlePollWeight;
  iteration_ = {};
  const bool share_is_over = loops_left_ == 0 || --loops_left_ == 0;
  const bool gives_way = impatience_ >= kPatience || (share_is_over && has_communicated_);
  if (gives_way) {
    impatience_ = 0;
    set_aside_ |= lanes;
    block_.note_poll();
  }
  if (gives_way || share_is_over) reschedule();
}

void Warp::jump(Mask lanes, std::uint32_t target) {
  if (target < next_step_) note_loop(lanes);
  if (lanes == running_ && stop_step_ != 0 && ready_.empty()) {
    next_step_ = target;
    return;
  }
  running_ &= ~lanes;
  make_ready({target, lanes});
  reschedule();
}

void Warp::exit(Mask lanes) {
  running_ &= ~lanes;
  live_ &= ~lanes;
  reschedule();
  block_.note_exit(*this, lanes);
  hold_complete_meetings();
}

void Warp::meet(const Step& step, Mask lanes, Mask members, bool same_step) {
  if ((members & live_) == lanes) {
    block_.synchronize(*this, lanes);
    return step.inner(*this, step, lanes);
  }
  running_ &= ~lanes;
  meetings_.push_back({&step, {next_step_, lanes}, members, same_step});
  reschedule();
  hold_complete_meetings();
}

void Warp::hold_complete_meetings() {
  for (std::size_t index = 0; index < meetings_.size();) {
    const Meeting first = meetings_[index];
    const auto belongs = [&](const Meeting& other) {
      if (first.same_step) return other.step == first.step;
      return other.members == first.members && other.step->inner == first.step->inner &&
             other.step->mode == first.step->mode;
    };
    Mask present = 0;
    for (const Meeting& meeting : meetings_) present |= belongs(meeting) ? meeting.resumes.lanes : 0;
    if (present != (first.members & live_)) {
      ++index;
      continue;
    }
    for (const Meeting& meeting : meetings_) {
      if (belongs(meeting)) make_ready(meeting.resumes);
    }
    std::erase_if(meetings_, belongs);
    // Messages should name the meeting's step, and not the exit that completed it.
    const std::uint32_t own_step = std::exchange(next_step_, first.resumes.step);
    block_.synchronize(*this, present);
    first.step->inner(*this, *first.step, present);
    next_step_ = own_step;
    index = 0;
  }
}

void Warp::wait_at_barrier(unsigned barrier) {
  barrier_ = barrier;
  barrier_step_ = current_step();
  set_aside_ = 0;
  reschedule();
}

void Warp::note_flag_use(unsigned lane, std::uint64_t address) {
  has_communicated_ = true;
  std::array<std::uint64_t, 2>& recent = recent_flags_[lane];
  if (address != recent[0] && address != recent[1]) {
    recent = {address, recent[0]};
    return;
  }
  iteration_.polled = true;
  block_.note_poll();
}

void Warp::note_pause() {
  has_communicated_ = true;
  block_.note_poll();
}

std::string Warp::thread_name(unsigned lane) const { return block_.thread_name(first_thread() + lane); }

std::string Warp::describe(unsigned lane, std::string_view what) const {
  return formatted("{} {}\nat {}", thread_name(lane), what, block_.program().describe(current_step()));
}

void Warp::fault(unsigned lane, std::string_view what) const { throw Error(ErrorKind::fault, describe(lane, what)); }

std::vector<Warp::Position> Warp::positions() const {
  if (barrier_) return {{barrier_step_, live_, formatted("at barrier {}", *barrier_)}};
  std::vector<Position> positions;
  for (const Path& path : ready_)
    positions.push_back({path.step, path.lanes, "in a loop, for memory that nothing will change,"});
  for (const Meeting& meeting : meetings_) {
    const Mask absent = meeting.members & live_ & ~meeting.resumes.lanes;
    positions.push_back(
        {meeting.resumes.step - 1, meeting.resumes.lanes, formatted("for lanes {:#010x} of the warp", absent)});
  }
  return positions;
}

void Warp::add_to(Fingerprint& fingerprint) const {
  fingerprint.add_all(registers_);
  fingerprint.add_all(ready_);
  for (const Meeting& meeting : meetings_)
    fingerprint.add(std::size_t{meeting.resumes.step} << 32 | meeting.resumes.lanes);
  fingerprint.add(std::size_t{barrier_.value_or(kNever)} << 32 | set_aside_);
  stacks.add_to(fingerprint);
}

}  // namespace cubin::emulator
