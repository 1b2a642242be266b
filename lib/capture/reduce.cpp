#include "capture/reduce.hpp"

#include <set>

#include "support/deadline.hpp"

namespace cubin::capture {
namespace {

using Mode = Replayer::Mode;
using Start = Buffer::Start;

/// What all of one draft's replays may move, and take.
constexpr std::uint64_t kBudgetBytes = std::uint64_t{1} << 30;
constexpr double kBudgetSeconds = 30;
/// Allocators round sizes up to this.
constexpr std::uint64_t kGranule = 512;
/// Huge as any float, so that no tolerance hides it.
constexpr std::uint8_t kMarker = 0x7b;

/// The offset after the last byte that differs.
std::uint64_t end_of_changes(const Buffer& buffer) {
  const Bytes before = buffer.before.read(0, buffer.size);
  const Bytes after = buffer.after.read(0, buffer.size);
  return static_cast<std::uint64_t>(before.rend() -
                                    std::mismatch(before.rbegin(), before.rend(), after.rbegin()).first);
}

bool has_word_of(std::uint8_t byte, ByteView bytes) {
  return std::search_n(bytes.begin(), bytes.end(), 4, byte) != bytes.end();
}

bool is_texture(const Buffer& buffer) { return buffer.texture != nullptr && buffer.before.is_file(); }

bool is_unchanged_variable(const Buffer& buffer) { return buffer.is_variable() && !buffer.is_changed(); }

/// Pointers to nowhere would fault, so the contents of a buffer that has pointers are never edited.
bool is_plain_data(const Buffer& buffer) { return buffer.region != nullptr && buffer.targets.empty(); }

class Reducer {
 public:
  Reducer(Draft draft, Replayer& replayer) : draft_(std::move(draft)), replayer_(replayer) {}

  Draft run() {
    for_each_buffer(is_texture, &Reducer::drop_texture);
    for_each_buffer(is_unchanged_variable, &Reducer::drop_variable);
    for (const auto edit : {&Reducer::split, &Reducer::clear_if_unread, &Reducer::find_output_of_zeros, &Reducer::trim,
                            &Reducer::drop_initial_contents})
      for_each_buffer(is_plain_data, edit);
    return std::move(draft_);
  }

 private:
  void for_each_buffer(bool (*is_wanted)(const Buffer&), void (Reducer::*edit)(std::size_t)) {
    for (std::size_t index = 0, count = draft_.buffers.size(); index < count && can_afford(); ++index) {
      if (draft_.buffers[index].start == Start::before && is_wanted(draft_.buffers[index])) (this->*edit)(index);
    }
  }

  [[nodiscard]] bool can_afford() const {
    return spent_bytes_ + draft_.total_bytes() <= kBudgetBytes && !deadline_.has_passed();
  }

  bool spend() {
    if (!can_afford()) return false;
    spent_bytes_ += draft_.total_bytes();
    return true;
  }

  bool keep_if_it_passes(Draft edited, Mode mode = Mode::once) {
    if (!spend() || !replayer_.passes(edited, mode)) return false;
    draft_ = std::move(edited);
    return true;
  }

  /// If its texels do not matter, its handle may have been a small integer.
  void drop_texture(std::size_t index) {
    Draft edited = draft_;
    edited.buffers[index].before = edited.buffers[index].after = {};
    if (!spend() || !replayer_.passes(edited)) return;
    edited.buffers[index].start = Start::as_loaded;
    std::erase_if(edited.references, [index](const Reference& reference) { return reference.buffer == index; });
    keep_if_it_passes(std::move(edited));
  }

  /// A table of functions, for one, is made anew by each loading of its module.
  void drop_variable(std::size_t index) {
    Draft edited = draft_;
    edited.buffers[index].start = Start::as_loaded;
    edited.buffers[index].targets.clear();
    keep_if_it_passes(std::move(edited));
  }

  [[nodiscard]] bool can_reshape(std::size_t index) const {
    const auto is_transfer = [&](const Reference& reference) {
      return reference.buffer == index && !draft_.recorded->kernels.contains(reference.step);
    };
    return !draft_.buffers[index].is_variable() && !draft_.has_fixed_addresses && !draft_.is_target(index) &&
           std::ranges::none_of(draft_.references, is_transfer);
  }

  [[nodiscard]] Buffer part_of(Buffer buffer, std::uint64_t offset, std::uint64_t size) const {
    buffer.before = buffer.before.part(offset, size, replayer_.store());
    buffer.after = buffer.after.part(offset, size, replayer_.store());
    buffer.address += offset;
    buffer.size = size;
    return buffer;
  }

  /// Gives each pointer into a block a buffer of its own, which reaches to the next one. Failing that, it only drops
  /// what lies before the first.
  void split(std::size_t index) {
    if (!can_reshape(index)) return;
    const Buffer whole = draft_.buffers[index];
    std::set<std::uint64_t> starts;
    for (const Reference& reference : draft_.references) {
      const std::uint64_t offset = reference.value - whole.address;
      if (reference.buffer == index && offset < whole.size)
        starts.insert(offset - offset % record::kAllocationAlignment);
    }
    if (starts.empty() || whole.before.read(0, *starts.begin()) != whole.after.read(0, *starts.begin())) return;
    if (starts.size() > 1 && split_at(starts, index)) return;
    if (*starts.begin() != 0) split_at({*starts.begin()}, index);
  }

  bool split_at(const std::set<std::uint64_t>& starts, std::size_t index) {
    const Buffer whole = draft_.buffers[index];
    Draft edited = draft_;
    for (auto start = starts.begin(); start != starts.end(); ++start) {
      const std::uint64_t end = std::next(start) != starts.end() ? *std::next(start) : whole.size;
      const std::size_t part = start == starts.begin() ? index : edited.buffers.size();
      edited.buffers.resize(std::max(edited.buffers.size(), part + 1));
      edited.buffers[part] = part_of(whole, *start, end - *start);
      for (std::size_t number = 0; number < edited.references.size(); ++number) {
        const Reference& reference = draft_.references[number];
        if (reference.buffer == index && reference.value >= whole.address + *start)
          edited.references[number].buffer = part;
      }
    }
    edited.apply_signatures();
    return keep_if_it_passes(std::move(edited), Mode::thorough);
  }

  /// An unchanged buffer that is not read is either unused, or an output that got the values which it had.
  void clear_if_unread(std::size_t index) {
    const Buffer& buffer = draft_.buffers[index];
    if (buffer.is_const || buffer.is_changed() || !buffer.before.is_file()) return;
    // Integers with a -1 may be links, which zeros would close to a ring.
    if (buffer.declared_type && has_word_of(0xff, buffer.before.read(0, buffer.size))) return;
    const std::optional<Contents> result = result_if_filled(index, 0);
    // One that a signature names may matter for other inputs.
    if (result && (result->is_file() || !(buffer.declared_type || buffer.is_variable()))) refill(index, 0, *result);
  }

  void find_output_of_zeros(std::size_t index) {
    const Buffer& buffer = draft_.buffers[index];
    const bool is_worth_trying = !draft_.has_outputs() || (buffer.declared_type && !draft_.recorded->may_have_locks());
    if (is_worth_trying && !buffer.is_const && buffer.before == Contents() && !buffer.is_changed())
      start_with_marker(index);
  }

  /// A lock or a counter starts as 0, and any other value may hang its kernel. So where there may be locks, the marker
  /// is only for floats, and for what had no zeros but is not read.
  void drop_initial_contents(std::size_t index) {
    const Buffer& buffer = draft_.buffers[index];
    const bool may_be_lock = draft_.recorded->may_have_locks() && !buffer.is_declared_float();
    if (may_be_lock ? !is_changed_throughout(buffer) : !buffer.is_changed()) return;
    if (!may_be_lock && !buffer.before.is_file()) return start_with_marker(index);
    if (!buffer.before.is_file()) return;
    const std::optional<Contents> result = result_if_filled(index, 0);
    if (result && (!may_be_lock || !has_word_of(0, buffer.before.read(0, buffer.size))))
      return start_with_marker(index);
    if (result && result->is_file()) refill(index, 0, *result);
  }

  /// Poison is better still, but only for a buffer that is written throughout.
  void start_with_marker(std::size_t index) {
    const std::optional<Contents> result = result_if_filled(index, kMarker);
    if (!result || *result == Contents{.byte = kMarker}) return;
    const bool may_be_whole = *result == draft_.buffers[index].after && !draft_.buffers[index].is_variable();
    if (!may_be_whole || !refill(index, kMarker, *result, Start::poison)) refill(index, kMarker, *result);
  }

  bool refill(std::size_t index, std::uint8_t byte, const Contents& result, Start start = Start::before) {
    Draft edited = draft_;
    edited.buffers[index].start = start;
    edited.buffers[index].before = {.byte = byte};
    edited.buffers[index].after = result;
    return keep_if_it_passes(std::move(edited));
  }

  /// What the buffer ends with if it starts with this byte. Empty unless all that is written, in any buffer, is as
  /// recorded.
  std::optional<Contents> result_if_filled(std::size_t index, std::uint8_t byte) {
    const Buffer& buffer = draft_.buffers[index];
    Draft edited = draft_;
    edited.buffers[index].before = {.byte = byte};
    edited.buffers[index].check = Buffer::Check::none;
    const std::optional<Bytes> result = spend() ? replayer_.result_of(edited, index) : std::nullopt;
    if (!result) return std::nullopt;
    const Bytes before = buffer.before.read(0, buffer.size);
    const Bytes after = buffer.after.read(0, buffer.size);
    for (std::uint64_t at = 0; at < buffer.size; ++at) {
      const bool is_untouched = (*result)[at] == byte && before[at] == after[at];
      if ((*result)[at] != after[at] && !is_untouched) return std::nullopt;
    }
    if (std::ranges::count(*result, byte) == std::ssize(*result)) return Contents{.byte = byte};
    return Contents::stored(replayer_.store(), replayer_.store().put(*result));
  }

  /// Cuts off an unused end. One of zeros is left to an allocation of its own unless that saves much, since it is more
  /// likely read than not.
  void trim(std::size_t index) {
    constexpr std::uint64_t kLeastSaving = std::uint64_t{64} << 10;
    const Buffer whole = draft_.buffers[index];
    if (!can_reshape(index) || !(whole.before.is_file() || whole.after.is_file()) || whole.size <= kGranule) return;
    const std::uint64_t most = (whole.size - kGranule) / kGranule * kGranule;
    const auto is_worth_it = [&](std::uint64_t size) {
      const std::uint64_t saving = whole.size - size;
      return whole.size != whole.region->size || saving >= std::max(size, kLeastSaving) ||
             whole.before.read(size, saving) != Bytes(saving, whole.before.byte);
    };
    // The end may hold zeros that are read.
    for (std::uint64_t size = used_size(index, most); size <= most && is_worth_it(size); size *= 16) {
      Draft edited = draft_;
      edited.buffers[index] = part_of(whole, 0, size);
      if (keep_if_it_passes(std::move(edited), Mode::thorough)) return;
    }
  }

  /// The least size beyond which the buffer is not changed, and may be cleared. Above `most` if there is none.
  std::uint64_t used_size(std::size_t index, std::uint64_t most) {
    const Buffer& buffer = draft_.buffers[index];
    std::uint64_t least = std::max<std::uint64_t>(end_of_changes(buffer), 1);
    for (const Reference& reference : draft_.references) {
      if (reference.buffer == index && reference.value >= buffer.address)
        least = std::max(least, reference.value - buffer.address + 1);
    }
    least = align_up(least, kGranule);
    if (least > most || !buffer.before.is_file()) return least;

    const auto may_clear_from = [&](std::uint64_t offset) {
      Draft edited = draft_;
      edited.cleared = {index, offset};
      edited.buffers[index].check = Buffer::Check::none;
      return spend() && replayer_.passes(edited);
    };
    if (!may_clear_from(most)) return buffer.size;
    while (least < most) {
      const std::uint64_t middle = (least + most) / 2 / kGranule * kGranule;
      if (may_clear_from(middle)) {
        most = middle;
      } else {
        least = middle + kGranule;
      }
    }
    return most;
  }

  Draft draft_;
  Replayer& replayer_;
  std::uint64_t spent_bytes_ = 0;
  Deadline deadline_{kBudgetSeconds};
};

}  // namespace

Draft reduce(Draft draft, Replayer& replayer) { return Reducer(std::move(draft), replayer).run(); }

}  // namespace cubin::capture
