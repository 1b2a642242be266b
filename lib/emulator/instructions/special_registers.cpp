// Special registers, such as %tid.
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// The lane that reads a special register, and which of x, y and z it reads.
struct Query {
  const Warp& warp;
  const Launch& launch;
  unsigned lane;
  unsigned axis;
};

struct SpecialRegister {
  enum class Kind : std::uint8_t { single, vector, single_by_lane, vector_by_lane };

  std::string_view name;
  Kind kind;
  u64 (*read)(const Query&);
  bool varies_by_block = false;  ///< Or in time.
};

/// In nanoseconds. Each step takes one. Launches start about a minute apart.
u64 now(const Query& query) {
  return ((query.launch.number + 1) << 36) + query.warp.block().ticks() + query.warp.slept;
}

u64 thread_index(const Query& query) { return query.warp.thread_indexes(query.axis)[query.lane]; }

const BlockInfo& block_of(const Query& query) { return query.warp.block().info(); }

u64 block_index(const Query& query) { return query.warp.block().coordinates().at(query.axis); }
u64 grid_size(const Query& query) { return query.launch.grid.at(query.axis); }
u64 cluster_size(const Query& query) { return query.launch.cluster.at(query.axis); }

template <u32 kOffset>
u64 in_own_shared(const Query& query) {
  return block_of(query).window() + kOffset;
}

u64 allocated_shared(const Query& query) { return query.launch.total_shared(); }

template <u64 kValue>
u64 always(const Query& /*query*/) {
  return kValue;
}

using enum SpecialRegister::Kind;

/// Marks a register that differs between blocks, or over time. Any other is read once, for all blocks.
constexpr bool kVaries = true;

constexpr auto kSpecialRegisters = std::to_array<SpecialRegister>({
    {"%tid", vector_by_lane, thread_index},
    {"%ntid", vector, [](const Query& query) -> u64 { return query.launch.block.at(query.axis); }},
    {"%ctaid", vector, block_index, kVaries},
    {"%nctaid", vector, grid_size},
    {"%laneid", single_by_lane, [](const Query& query) -> u64 { return query.lane; }},
    {"%lanemask_eq", single_by_lane, [](const Query& query) -> u64 { return bit_of(query.lane); }},
    {"%lanemask_lt", single_by_lane, [](const Query& query) -> u64 { return bit_of(query.lane) - 1; }},
    {"%lanemask_le", single_by_lane, [](const Query& query) -> u64 { return 2 * bit_of(query.lane) - 1; }},
    {"%lanemask_ge", single_by_lane, [](const Query& query) -> u64 { return ~(bit_of(query.lane) - 1); }},
    {"%lanemask_gt", single_by_lane, [](const Query& query) -> u64 { return ~(2 * bit_of(query.lane) - 1); }},
    {"%warpid", single, [](const Query& query) -> u64 { return query.warp.index(); }},
    {"%nwarpid", single, always<64>},
    {"%smid", single, [](const Query& query) { return block_of(query).index % kMultiprocessors; }, kVaries},
    {"%nsmid", single, always<kMultiprocessors>},
    {"%gridid", single, [](const Query& query) { return query.launch.number + 1; }},
    {"%clock", single, now, kVaries},
    {"%clock64", single, now, kVaries},
    {"%globaltimer", single, now, kVaries},
    {"%globaltimer_lo", single, now, kVaries},
    {"%clock_hi", single, [](const Query& query) { return now(query) >> 32; }, kVaries},
    {"%globaltimer_hi", single, [](const Query& query) { return now(query) >> 32; }, kVaries},
    {"%dynamic_smem_size", single, [](const Query& query) -> u64 { return query.launch.dynamic_shared; }},
    {"%total_smem_size", single, allocated_shared},
    {"%aggr_smem_size", single, [](const Query& query) { return allocated_shared(query) + kDynamicSharedBase; }},
    // Where cooperative groups look for the grid's barrier, and for the scratch memory of tiles above 32 threads.
    {"%envreg1", single, [](const Query& query) { return query.launch.grid_workspace >> 32; }},
    {"%envreg2", single, [](const Query& query) { return query.launch.grid_workspace; }},
    {"%reserved_smem_offset_begin", single, in_own_shared<0>},
    {"%reserved_smem_offset_0", single, in_own_shared<0>},
    {"%reserved_smem_offset_1", single, in_own_shared<256>},
    {"%reserved_smem_offset_end", single, in_own_shared<kDynamicSharedBase>},
    {"%reserved_smem_offset_cap", single, always<kDynamicSharedBase>},
    {"%is_explicit_cluster", single,
     [](const Query& query) -> u64 { return query.launch.has_explicit_cluster ? ~0U : 0; }},
    {"%clusterid", vector, [](const Query& query) { return block_index(query) / cluster_size(query); }, kVaries},
    {"%nclusterid", vector, [](const Query& query) { return grid_size(query) / cluster_size(query); }},
    {"%cluster_ctaid", vector, [](const Query& query) { return block_index(query) % cluster_size(query); }, kVaries},
    {"%cluster_nctaid", vector, cluster_size},
    {"%cluster_ctarank", single, [](const Query& query) -> u64 { return block_of(query).rank; }},
    {"%cluster_nctarank", single, [](const Query& query) -> u64 { return block_of(query).cluster_blocks; }},
});

/// The immediate is 3 * the register's position + the axis.
const SpecialRegister& entry_of(const Step& step) { return kSpecialRegisters[step.immediate / 3]; }

u64 value_of(const Warp& warp, const Step& step, unsigned lane) {
  return entry_of(step).read({warp, warp.block().launch(), lane, step.immediate % 3});
}

void read_by_lane(Warp& warp, const Step& step, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { set_lane(warp.operand(step, 0), lane, value_of(warp, step, lane)); });
}

constexpr auto kReadThreadIndex = [](auto /*target*/, Warp& warp, const Step& step, Mask lanes) {
  const VectorRegister& indexes = warp.thread_indexes(step.immediate % 3);
  set_lanes(warp.operand(step, 0), lanes, [&](unsigned lane) { return Words{indexes[lane], 0}; });
};

constexpr auto kReadForWarp = [](auto /*target*/, Warp& warp, const Step& step, Mask lanes) {
  const Words value = words_of(value_of(warp, step, 0));
  set_lanes(warp.operand(step, 0), lanes, [value](unsigned) { return value; });
};

Handler handler_of(const SpecialRegister& entry) {
  if (entry.read == thread_index) return vector_handler(kReadThreadIndex);
  return entry.kind == single_by_lane ? read_by_lane : vector_handler(kReadForWarp);
}

}  // namespace

bool is_same_in_all_blocks(const Step& special) {
  const bool is_active_mask = special.results.size() == 1;
  return !is_active_mask && !entry_of(special).varies_by_block;
}

RegisterIndex read_special_register(Decoder& decoder, std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::size_t axis =
      name.size() == stem.size() + 2 ? std::string_view("xyz").find(name.back()) : std::string_view::npos;
  const auto* const entry =
      std::find_if(kSpecialRegisters.begin(), kSpecialRegisters.end(), [&](const SpecialRegister& each) {
        return each.kind == vector || each.kind == vector_by_lane ? each.name == stem && axis != std::string_view::npos
                                                                  : each.name == name;
      });
  if (entry == kSpecialRegisters.end()) unsupported("the CPU device lacks {}, or it is not defined", name);
  if (name.starts_with("%reserved_smem")) decoder.function().program().reserve_system_shared();
  const RegisterIndex result = decoder.temporary();
  decoder.emit(Opcode::special, handler_of(*entry), {result}).writes(result, 8).immediate =
      static_cast<u32>(3 * (entry - kSpecialRegisters.begin())) + static_cast<u32>(stem == name ? 0 : axis);
  return result;
}

}  // namespace cubin::emulator
