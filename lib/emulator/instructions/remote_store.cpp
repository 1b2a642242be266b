// st.async and red.async: each lane changes a few bytes in a block of its cluster, and counts them at an mbarrier
// there.
//
// They are made at once, by the mbarrier's agent, and so are checked as bulk copies are (bulk.cpp).
#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// Without a race detector, the bytes are poison until a thread tests their mbarrier.
void withhold_stores(Warp& warp, Mask lanes, const Addresses& destinations, unsigned size, u32 mbarrier) {
  Block& owner = warp.block().cluster().blocks()[rank_in(mbarrier)];
  for_each_lane(lanes, [&](unsigned lane) {
    std::uint8_t* const place = owner.shared().values() + owner.info().shared_offset(destinations.words[0][lane]);
    owner.incoming().withhold(owner.info().shared_offset(mbarrier), {place, size}, owner.poisoner());
  });
}

/// The operand is the mbarrier's address, the sources are the words to store, and the immediate is a reduction's type.
void store_remotely(Warp& warp, const Step& step, Mask lanes) {
  if (!warp.block().launch().has_explicit_cluster)  // On a GPU that is an illegal instruction.
    warp.fault(first_lane(lanes), "used st.async or red.async in a launch without clusters");
  const Access& access = step.access;
  const Addresses destinations = addresses_of(warp, step);
  Payload payload;
  from_registers(warp, step, lanes, payload, [&](const VectorRegister* registers, std::uint8_t* bytes) {
    const std::span words = std::span(step.operands).subspan(1);
    for (std::size_t index = 0; index < words.size(); ++index) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        std::memcpy(bytes + 4 * (lane * words.size() + index), &registers[words[index]][lane], 4);
    }
  });
  for_each_group(lanes, *warp.operand(step, 0), [&](Mask group, u32 mbarrier) {
    for_each_lane(group, [&](unsigned lane) {
      if (const u32 rank = rank_in(destinations.words[0][lane]); rank != rank_in(mbarrier)) {
        warp.fault(
            lane,
            formatted("stored to the block of rank {}, with an mbarrier of rank {}; the two must be in the same block",
                      rank, rank_in(mbarrier)));
      }
    });
    const u32 bytes = static_cast<u32>(std::popcount(group)) * access.size;
    const AsyncCopy copy{warp.block().number_copy(), Engine::mbarrier, mbarrier, 0, bytes};
    if (access.operation == AtomicOperation::none) {
      write_lanes(warp, access, destinations, group, payload, &copy);
    } else {
      const Reduction reduction{access.operation, static_cast<numeric::ElementType>(step.immediate)};
      reduce_lanes(warp, access, reduction, destinations, group, payload, &copy);
    }
    warp.block().notify(&Observer::on_copies_complete, warp.actor(group), copy);
    complete_at_mbarrier(warp, group, Addresses::all(mbarrier), 0, access.size, /*releases=*/true);
    if (!warp.block().is_observed() && access.operation == AtomicOperation::none)
      withhold_stores(warp, group, destinations, access.size, mbarrier);
  });
}

}  // namespace

void decode_remote_store(Decoder& decoder) {
  Access access = take_access(decoder);
  decoder.require_one_of({"mbarrier::complete_tx::bytes"});
  access.space = Space::shared;  // The lower half of a generic address is the shared one.
  access.spans_cluster = true;
  if (decoder.opcode() == "red") {
    access.operation =
        static_cast<AtomicOperation>(decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "inc", "dec"}));
    access.purpose = Purpose::reduction;
  }
  const std::optional<unsigned> vector = decoder.take_one_of({"v2", "v4"});
  const Type type = decoder.take_type();
  std::vector<RegisterIndex> operands{computed_address(decoder, decoder.operand(2))};
  for (const Operand& element : decoder.items(1, vector ? 2U << *vector : 1)) {
    const RegisterIndex reg = decoder.source(element, type);
    for (unsigned word = 0; 4 * word < type.size; ++word) operands.push_back(reg + word);
  }
  access.size = static_cast<std::uint8_t>(4 * (operands.size() - 1));
  if (type.size < 4 || access.size > 16) decoder.lacks();
  const auto immediate = access.operation != AtomicOperation::none ? static_cast<u32>(element_of(decoder, type)) : 0;
  Step& step = decoder.emit(Opcode::store, store_remotely, operands, access, decoder.address(0, access.space));
  step.sources.assign(operands.begin() + 1, operands.end());
  step.immediate = immediate;
}

}  // namespace cubin::emulator
