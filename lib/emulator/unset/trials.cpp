#include "emulator/unset/trials.hpp"

#include "emulator/warp.hpp"

namespace cubin::emulator {
namespace {

/// All zeros and all ones do not move a minimum or a comparison of floats, as these do: huge as f16, bf16 and f32.
constexpr std::array<std::uint32_t, 2> kExtremes{0x7bff'7bff, 0xfbff'fbff};

void widen(const Step& step, std::span<VectorRegister> results) {
  for (VectorRegister& result : results) {
    for (std::uint32_t& bits : result) bits = widened(step.spread, bits);
  }
  if (step.opcode != Opcode::compute || results.size() != 2 || step.spread == Spread::none) return;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {  // The two words are one number.
    if (results[0][lane] != 0) results[1][lane] = ~0U;
    if (step.spread == Spread::all) results[0][lane] = results[1][lane];
  }
}

}  // namespace

std::uint32_t widened(Spread spread, std::uint32_t bits) {
  switch (spread) {
    case Spread::none: return bits;
    case Spread::upward: return bits | (0 - bits);
    case Spread::halves: return ((bits & 0xffff) != 0 ? 0xffff : 0) | (bits >> 16 != 0 ? 0xffff'0000 : 0);
    case Spread::all: break;
  }
  return bits != 0 ? ~0U : 0;
}

std::span<const VectorRegister> Trials::run(Warp& warp, const Step& step, Handler handler, Mask lanes,
                                            UnsetRegisters& unset) {
  sources_.clear();
  for (const RegisterIndex reg : step.sources) sources_.push_back({reg, *warp.registers(reg), unset.bits(reg)});
  ones_.assign(step.results.size(), predicate_of(hopeless_lanes(step)));
  zeros_ = ones_;
  if ((unset.lanes(step.sources) & lanes & ~hopeless_lanes(step)) != 0) run_trials(warp, step, handler, lanes);
  handler(warp, step, lanes);
  note_results(warp, step);

  for (std::size_t index = 0; index < ones_.size(); ++index) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) ones_[index][lane] &= zeros_[index][lane];
  }
  widen(step, ones_);
  return ones_;
}

Mask Trials::hopeless_lanes(const Step& step) const {
  if (step.opcode == Opcode::texture) return kAllLanes;
  if (step.opcode != Opcode::compute || step.spread < Spread::halves) return 0;
  Mask lanes = 0;
  for (const Source& source : sources_) lanes |= lanes_equal_to(source.unset, ~0U);
  return lanes;
}

void Trials::run_trials(Warp& warp, const Step& step, Handler handler, Mask lanes) {
  const auto is_unset = [](const Source& source) {
    constexpr VectorRegister kAllSet{};
    return source.unset != kAllSet;
  };
  // `filling(position, lane)` is the word from which the source at that position takes its unset bits.
  const auto try_with = [&](const auto& filling) {
    for (unsigned position = 0; const Source& source : sources_) {
      if (!is_unset(source)) continue;
      VectorRegister& reg = *warp.registers(source.reg);
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        reg[lane] = (source.value[lane] & ~source.unset[lane]) | (filling(position, lane) & source.unset[lane]);
      ++position;
    }
    handler(warp, step, lanes);
    note_results(warp, step);
    for (const Source& source : sources_) *warp.registers(source.reg) = source.value;
  };

  // Two unset sources may cancel, as in a ^ b, so they take zeros and ones in every combination.
  const auto count = static_cast<unsigned>(std::count_if(sources_.begin(), sources_.end(), is_unset));
  const unsigned independent = step.opcode == Opcode::matrix ? 1 : std::min(count, 3U);
  for (unsigned choice = 0; choice < 1U << independent; ++choice)
    try_with([&](unsigned position, unsigned) { return 0 - (choice >> position % independent & 1); });
  if (step.spread < Spread::halves || step.opcode == Opcode::matrix) return;

  if (step.opcode == Opcode::collective) {  // As match does, it may test the lanes for equality with each other.
    const Source& first = sources_.front();
    const Mask set = lanes & lanes_equal_to(first.unset, 0);
    if (set != 0) try_with([&](unsigned, unsigned) { return first.value[first_lane(set)]; });
  }
  for (const std::uint32_t extreme : kExtremes) try_with([=](unsigned, unsigned) { return extreme; });
  if (step.opcode != Opcode::compute || step.operands.size() < 3) return;
  // A test for equality changes only with the other operand's value.
  const VectorRegister other =
      *warp.operand(step, step.operands[1] == sources_[0].reg && is_unset(sources_[0]) ? 2 : 1);
  try_with([&](unsigned, unsigned lane) { return other[lane]; });
}

void Trials::note_results(Warp& warp, const Step& step) {
  for (std::size_t index = 0; index < step.results.size(); ++index) {
    const VectorRegister& result = *warp.registers(step.results[index]);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      ones_[index][lane] |= result[lane];
      zeros_[index][lane] |= ~result[lane];
    }
  }
}

}  // namespace cubin::emulator
