#include "emulator/races/report.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cubin::emulator::races {
namespace {

std::string place_of(std::uint64_t offset, const Region* region, const BlockInfo& block) {
  if (region == nullptr) return block.shared_place(offset);
  const std::string place = formatted("offset {} of {}", offset, name_of(*region));
  return region->element_size != 0 ? formatted("{} ({}[{}])", place, region->name, offset / region->element_size)
                                   : place;
}

std::uint32_t thread_of(const Record& record, unsigned lane) {
  return record.first_thread + first_lane(record.threads_of(bit_of(lane)));
}

std::string action_of(const Record& record, std::string_view bytes) {
  if (record.engine == Engine::wgmma) return formatted("began a wgmma that reads {}", bytes);
  if (record.stamp.is_async())
    return formatted("began an asynchronous copy {} {}", record.kind == AccessKind::read ? "from" : "to", bytes);
  return formatted("{} {}", verb_of(record.kind), bytes);
}

/// What is missing between the two accesses.
std::string_view gap_of(const Race& race) {
  if (race.cause == Race::Cause::noncoherent_read) return "through the read-only cache, after";
  if (race.cause == Race::Cause::no_proxy_fence) return "with no proxy fence since";
  if (race.cause == Race::Cause::no_map_acquire) return "with no proxy fence to acquire the tensor map since";
  if (race.cause == Race::Cause::no_acquire || race.cause == Race::Cause::no_acquire_after_ticket)
    return "with no fence after the flag that it read, since";
  if (race.earlier.engine == Engine::wgmma) return "with no wait for the wgmma since";
  if (race.earlier.stamp.is_async()) return "with no wait for the copy since";
  return race.earlier.stamp.block == race.later.stamp.block ? "with no barrier since"
                                                            : "with nothing to order it after";
}

std::string_view advice_for(Engine engine) {
  switch (engine) {
    case Engine::bulk_source:
      return "the thread that began a bulk copy must commit it and wait with cp.async.bulk.wait_group.read before its "
             "source changes, and other threads need a barrier after that wait";
    case Engine::bulk_destination:
      return "the thread that began a bulk copy must commit it and wait with cp.async.bulk.wait_group, without .read, "
             "and other threads need a barrier after that wait";
    case Engine::wgmma:
      return "a wgmma reads its operands until wgmma.wait_group completes its group, and other warpgroups need a "
             "barrier after that wait";
    case Engine::mbarrier:
      return "a thread must first see the copy's phase of the mbarrier complete; check the wait's mbarrier and parity, "
             "and that the phase's expect_tx counts this copy";
    case Engine::cp_async: break;
  }
  return "the thread that began a copy must wait for its group, and other threads need a barrier after that wait";
}

std::string_view advice_for(const Race& race) {
  switch (race.cause) {
    case Race::Cause::no_acquire:
      return "acquire the flag, or fence after reading it, with a scope that has both threads";
    case Race::Cause::no_acquire_after_ticket:
      return "this works while no cache holds the old bytes; to be sure, put __threadfence() after the atomic too";
    case Race::Cause::narrow_scope:
      return race.earlier.strength == Strength::cluster || race.later.strength == Strength::cluster
                 ? "one of the two is atomic only within its own block or cluster"
                 : "one of the two is atomic only within its own block";
    case Race::Cause::byte_in_atomic_word: return "this is harmless if the atomic leaves those bytes of its word alone";
    case Race::Cause::noncoherent_read:
      return "__ldg and const __restrict__ pointers may give the old bytes of data that the same launch writes";
    case Race::Cause::volatile_use: return "volatile does not make one thread wait for another";
    case Race::Cause::no_proxy_fence:
      if (race.later.stamp.is_async())
        return "bulk copies and wgmma see an ordinary write only after fence.proxy.async; put one between the write "
               "and the barrier that follows it";
      return "a tensor map that the kernel changes must be released, by tensormap.cp_fenceproxy or "
             "fence.proxy.tensormap::generic.release, and then acquired";
    case Race::Cause::no_map_acquire:
      return "each block that uses a changed tensor map needs fence.proxy.tensormap::generic.acquire on its address, "
             "after the release";
    case Race::Cause::exit_during_copy:
      return "the next block may be given that memory; commit the copy, and wait with cp.async.bulk.wait_group.read";
    case Race::Cause::no_order: break;
  }
  if (race.earlier.stamp.is_async()) return advice_for(race.earlier.engine);
  if (race.earlier.stamp.block != race.later.stamp.block && race.earlier.stamp.cluster() == race.later.stamp.cluster())
    return "blocks of a cluster need an mbarrier or the cluster's barrier; a .relaxed arrival orders no memory, but "
           "for mbarrier.init before fence.mbarrier_init";
  if (race.earlier.stamp.block != race.later.stamp.block)
    return "blocks run in any order: they need atomics, another launch, or a flag with a device-wide fence on each "
           "side";
  const bool is_same_warp = race.earlier.first_thread == race.later.first_thread;
  const bool is_same_store = race.earlier.step == race.later.step && race.later.kind == AccessKind::write;
  return is_same_warp && !is_same_store ? "even the lanes of one warp need a barrier, at least __syncwarp(); a shuffle "
                                          "or a vote does not order memory\n"
                                          "if other warps use that memory too, it takes __syncthreads()"
                                        : "";
}

}  // namespace

Violation describe(const Race& race, const Region* region, const BlockInfo& block) {
  const Record& earlier = race.earlier;
  const Record& later = race.later;
  const std::string_view advice = advice_for(race);
  if (race.cause == Race::Cause::exit_during_copy) {
    return {Violation::Rule::race,
            formatted("{} began a bulk copy from {}\nat {}\nand its block exited with no wait for the copy\n{}",
                      block.thread_name(later.stamp.block, thread_of(later, 0)), place_of(race.offset, region, block),
                      block.location_of(later.step), advice)};
  }
  return {race.cause == Race::Cause::volatile_use ? Violation::Rule::volatile_use : Violation::Rule::race,
          formatted("{} {} at {}\nat {}\n{} {} {}\nat {}{}{}",
                    block.thread_name(later.stamp.block, thread_of(later, race.later_lane)),
                    action_of(later, counted(later.size, "byte")), place_of(race.offset, region, block),
                    block.location_of(later.step), gap_of(race),
                    block.thread_name(earlier.stamp.block, thread_of(earlier, race.earlier_lane)),
                    action_of(earlier, "them"), block.location_of(earlier.step), advice.empty() ? "" : "\n", advice),
          region != nullptr && region->element_size != 0 ? region->name : ""};
}

Violation describe(const EarlyCopy& copy, const Actor& actor, const BlockInfo& block) {
  return {
      Violation::Rule::race,
      formatted("{} began a copy that completes at an mbarrier\nat {}\nwith no wait for the phase before, which "
                "expected {} and may get this copy's {} more\neither its expect_tx must count every copy's bytes, or "
                "a thread must see that phase complete before this copy begins",
                block.thread_name(actor.first_thread + first_lane(actor.lanes)), block.location_of(actor.step),
                counted(copy.expected, "byte"), copy.bytes)};
}

Error describe(const RemoteAccess& access, Lifetime bound, const BlockInfo& owner) {
  const Record& record = access.record;
  return {
      ErrorKind::fault,
      formatted("{} {} at {}\nat {}\n{}", owner.thread_name(record.stamp.block, record.first_thread + access.lane),
                action_of(record, counted(record.size, "byte")), place_of(access.offset, nullptr, owner),
                owner.location_of(record.step),
                bound == Lifetime::start
                    ? "and that block may not have started; put a cluster barrier before the first use of another "
                      "block's shared memory"
                    : "and that block may have exited by then; a block must wait until the others are done with its "
                      "shared memory, as with a cluster barrier at its end")};
}

}  // namespace cubin::emulator::races
