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
  enum class Kind : std::uint8_t { scalar, vector, scalar_by_lane, vector_by_lane };

  std::string_view name;
  Kind kind;
  u64 (*read)(const Query&);
};

/// In nanoseconds. Each step takes one. Launches start about a minute apart.
u64 now(const Query& query) {
  return ((query.launch.number + 1) << 36) + query.warp.block().ticks() + query.warp.slept;
}

u64 thread_index(const Query& query) {
  const u32 thread = query.warp.first_thread() + query.lane;
  const Extent& size = query.launch.block;
  if (query.axis == 0) return thread % size[0];
  return query.axis == 1 ? thread / size[0] % size[1] : thread / (size[0] * size[1]);
}

const BlockInfo& block_of(const Query& query) { return query.warp.block().info(); }

u64 block_index(const Query& query) { return block_of(query).coordinates_of(block_of(query).index).at(query.axis); }
u64 grid_size(const Query& query) { return query.launch.grid.at(query.axis); }
u64 cluster_size(const Query& query) { return query.launch.cluster.at(query.axis); }

template <u32 kOffset>
u64 in_own_shared(const Query& query) {
  return block_of(query).window() + kOffset;
}

u64 allocated_shared(const Query& query) {
  constexpr u64 kAllocationUnit = 128;
  return align_up(query.launch.total_shared(), kAllocationUnit);
}

template <u64 kValue>
u64 always(const Query& /*query*/) {
  return kValue;
}

using enum SpecialRegister::Kind;

constexpr auto kSpecialRegisters = std::to_array<SpecialRegister>({
    {"%tid", vector_by_lane, thread_index},
    {"%ntid", vector, [](const Query& query) -> u64 { return query.launch.block.at(query.axis); }},
    {"%ctaid", vector, block_index},
    {"%nctaid", vector, grid_size},
    {"%laneid", scalar_by_lane, [](const Query& query) -> u64 { return query.lane; }},
    {"%lanemask_eq", scalar_by_lane, [](const Query& query) -> u64 { return bit_of(query.lane); }},
    {"%lanemask_lt", scalar_by_lane, [](const Query& query) -> u64 { return bit_of(query.lane) - 1; }},
    {"%lanemask_le", scalar_by_lane, [](const Query& query) -> u64 { return 2 * bit_of(query.lane) - 1; }},
    {"%lanemask_ge", scalar_by_lane, [](const Query& query) -> u64 { return ~(bit_of(query.lane) - 1); }},
    {"%lanemask_gt", scalar_by_lane, [](const Query& query) -> u64 { return ~(2 * bit_of(query.lane) - 1); }},
    {"%warpid", scalar, [](const Query& query) -> u64 { return query.warp.index(); }},
    {"%nwarpid", scalar, always<64>},
    {"%smid", scalar, [](const Query& query) { return block_of(query).index % kMultiprocessors; }},
    {"%nsmid", scalar, always<kMultiprocessors>},
    {"%gridid", scalar, [](const Query& query) { return query.launch.number + 1; }},
    {"%clock", scalar, now},
    {"%clock64", scalar, now},
    {"%globaltimer", scalar, now},
    {"%globaltimer_lo", scalar, now},
    {"%clock_hi", scalar, [](const Query& query) { return now(query) >> 32; }},
    {"%globaltimer_hi", scalar, [](const Query& query) { return now(query) >> 32; }},
    {"%dynamic_smem_size", scalar, [](const Query& query) -> u64 { return query.launch.dynamic_shared; }},
    {"%total_smem_size", scalar, allocated_shared},
    {"%aggr_smem_size", scalar, [](const Query& query) { return allocated_shared(query) + kDynamicSharedBase; }},
    // Where cooperative groups look for the grid's barrier, and for the scratch memory of tiles above 32 threads.
    {"%envreg1", scalar, [](const Query& query) { return query.launch.grid_workspace >> 32; }},
    {"%envreg2", scalar, [](const Query& query) { return query.launch.grid_workspace; }},
    {"%reserved_smem_offset_begin", scalar, in_own_shared<0>},
    {"%reserved_smem_offset_0", scalar, in_own_shared<0>},
    {"%reserved_smem_offset_1", scalar, in_own_shared<256>},
    {"%reserved_smem_offset_end", scalar, in_own_shared<kDynamicSharedBase>},
    {"%reserved_smem_offset_cap", scalar, always<kDynamicSharedBase>},
    {"%is_explicit_cluster", scalar,
     [](const Query& query) -> u64 { return query.launch.has_explicit_cluster ? ~0U : 0; }},
    {"%clusterid", vector, [](const Query& query) { return block_index(query) / cluster_size(query); }},
    {"%nclusterid", vector, [](const Query& query) { return grid_size(query) / cluster_size(query); }},
    {"%cluster_ctaid", vector, [](const Query& query) { return block_index(query) % cluster_size(query); }},
    {"%cluster_nctaid", vector, cluster_size},
    {"%cluster_ctarank", scalar, [](const Query& query) -> u64 { return block_of(query).rank; }},
    {"%cluster_nctarank", scalar, [](const Query& query) -> u64 { return block_of(query).cluster_blocks; }},
});

/// The immediate is 3 * the register's position + the axis.
void read_register(Warp& warp, const Step& step, Mask lanes) {
  const SpecialRegister& entry = kSpecialRegisters.at(step.immediate / 3);
  Query query{warp, warp.block().launch(), 0, step.immediate % 3};
  VectorRegister* const result = warp.operand(step, 0);
  if (entry.kind == scalar || entry.kind == vector) {
    const u64 value = entry.read(query);
    for_each_lane(lanes, [&](unsigned lane) { set_lane(result, lane, value); });
    return;
  }
  for_each_lane(lanes, [&](unsigned lane) {
    query.lane = lane;
    set_lane(result, lane, entry.read(query));
  });
}

}  // namespace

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
  decoder.emit(Opcode::special, read_register, {result}).writes(result, 8).immediate =
      static_cast<u32>(3 * (entry - kSpecialRegisters.begin())) + static_cast<u32>(stem == name ? 0 : axis);
  return result;
}

}  // namespace cubin::emulator
