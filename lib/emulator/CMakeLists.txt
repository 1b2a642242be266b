cubin_add_module(emulator
  SOURCES access.cpp block.cpp builder.cpp cluster.cpp cluster_barrier.cpp data_flow.cpp decoder.cpp grid.cpp idioms.cpp
          incoming_copies.cpp linker.cpp locate.cpp memory.cpp module.cpp observer.cpp stacks.cpp statement_order.cpp
          storage.cpp tensor_map.cpp texture.cpp tile.cpp transaction.cpp warp.cpp written_regions.cpp
          invariants.cpp liveness.cpp mbarrier_waits.cpp register_reuse.cpp shared_layout.cpp window.cpp
          races/access_lists.cpp races/clock.cpp races/detector.cpp races/history.cpp races/report.cpp
          races/deferred_accesses.cpp races/remote_accesses.cpp races/synchronization.cpp
          unset/branches.cpp unset/sources.cpp unset/tracker.cpp unset/trials.cpp
          wgmma/registers.cpp wgmma/warpgroup.cpp
          instructions/async.cpp instructions/atomic.cpp instructions/bits.cpp instructions/collective.cpp
          instructions/comparison.cpp instructions/control.cpp instructions/conversion.cpp instructions/floating.cpp
          instructions/half.cpp instructions/instructions.cpp instructions/integer.cpp instructions/load_store.cpp
          instructions/matrix.cpp instructions/mbarrier.cpp instructions/move.cpp instructions/special_registers.cpp
          instructions/system_calls.cpp instructions/texture_fetch.cpp
          instructions/bulk.cpp instructions/remote_store.cpp instructions/tensormap.cpp
          instructions/tensor_core.cpp instructions/wgmma.cpp
  USES image
  # Nothing reads errno or the floating-point flags, and setting them would stop loops from vectorising.
  OPTIONS -fno-math-errno -fno-trapping-math
          # Loops over a warp become a few vectors, which are best unrolled. clang does so by itself.
          $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>
          # Vectorising outside loops mostly pairs the loads of fields that were just stored apart, which stalls.
          $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>
          # A few instructions do not vectorise, which is no reason to warn.
          $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
