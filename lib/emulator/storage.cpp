#include "emulator/storage.hpp"

#include <algorithm>
#include <cstring>

#include "numeric/poison.hpp"

namespace cubin::emulator {
namespace {

/// Eight bytes that have the same flavour as f16, bf16, f32 and f64: NaN, huge or huge and negative.
std::uint64_t poison_word(unsigned number, std::uint32_t index) {
  if (const numeric::Poison small{numeric::ElementType::u32, 0, number}; small.is_small())
    return small.at(0) * 0x1'0000'0001;
  constexpr std::array<std::uint64_t, 3> kFlavours{0x7ff1, 0x7b00, 0xfb00};
  const std::uint64_t noise = (index + 1) * 0x9e3779b97f4a7c15 >> 7;
  const std::uint64_t flavour = kFlavours[(index + index / 3 + number) % kFlavours.size()];
  return flavour * 0x0001'0001'0001'0001 | (noise & 0x00ff'00ff'00ff'00ff);
}

}  // namespace

void Storage::set_source(std::uint64_t offset, std::uint64_t size, const UnsetSource& source) {
  std::atomic_ref(has_had_unset_).store(true, std::memory_order_relaxed);
  if (size == 0 || (sources_.empty() && !source)) return;
  if (sources_.empty()) sources_ = ZeroedArray<UnsetSource>(values_.size() / 4 + 1);
  std::fill(&sources_[offset / 4], &sources_[(offset + size + 3) / 4], source);
}

void Storage::mark_never_written(std::uint64_t offset, std::uint64_t size) {
  prefer_huge_pages(unset() + offset, size);
  std::fill_n(unset() + offset, size, 0xff);
  set_source(offset, size, {});
}

void Storage::mark_written(std::uint64_t offset, std::uint64_t size) {
  if (has_had_unset_) std::fill_n(unset_.data() + offset, size, 0);
}

void Storage::copy(std::uint64_t offset, const Storage& from, std::uint64_t from_offset, std::uint64_t size) {
  if (size == 0) return;
  std::memmove(values() + offset, from.values() + from_offset, size);
  if (!from.has_had_unset_) return mark_written(offset, size);
  has_had_unset_ = true;
  std::memmove(unset() + offset, from.unset() + from_offset, size);
  if (sources_.empty() && from.sources_.empty()) return;
  for (std::uint64_t done = 0; done < size; done += 4) set_source(offset + done, 1, from.source_at(from_offset + done));
}

Poisoner::Poisoner(unsigned number, bool marks_unset) : pattern_(), marks_unset_(marks_unset) {
  for (std::uint32_t index = 0; index < pattern_.size(); ++index) pattern_[index] = poison_word(number, index);
}

void Poisoner::fill(std::span<std::uint8_t> bytes) const {
  for (std::size_t done = 0; done < bytes.size(); done += sizeof pattern_)
    std::memcpy(&bytes[done], pattern_.data(), std::min(sizeof pattern_, bytes.size() - done));
}

void Poisoner::fill(Storage& storage, std::uint64_t offset, std::uint64_t size) const {
  fill({storage.values() + offset, size});
  if (marks_unset_) storage.mark_never_written(offset, size);
}

}  // namespace cubin::emulator
