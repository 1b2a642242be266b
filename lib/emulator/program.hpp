// A kernel and the functions that it calls, decoded once into steps. A step acts on a whole warp, and a PTX instruction
// becomes one step or a few. Its modifiers choose the handler, and its operands, even constants, become registers.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "emulator/address_map.hpp"
#include "emulator/lanes.hpp"
#include "ptx/body.hpp"

namespace cubin::emulator {

class Warp;
struct Step;

/// Carries out a step for some lanes, of which there is at least one.
using Handler = void (*)(Warp& warp, const Step& step, Mask lanes);

// The first registers are common to all functions. Constants follow them, and then each function's own registers.
inline constexpr RegisterIndex kNoGuard = 0;
inline constexpr RegisterIndex kFramePointer = 1;
inline constexpr RegisterIndex kCarryFlag = 2;
inline constexpr RegisterIndex kFirstExchange = 3;  ///< Operands and results of collectives (collective.cpp).
inline constexpr RegisterIndex kFirstTemporary = 9;
inline constexpr RegisterIndex kFirstConstant = 49;

/// The threads with which a strong access or a fence can synchronise. The host takes no part in a launch, so the
/// system's scope is the device's.
enum class Scope : std::uint8_t { block, cluster, device };

enum class AtomicOperation : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, inc, dec, exch, cas, none };

/// What the code uses an access for (idioms.hpp).
enum class Purpose : std::uint8_t {
  data,
  poll,       ///< Reads a flag to decide whether to go on. Old code also sets such a flag with st.cg.
  guess,      ///< Reads a value that an atomic will check, as before a compare-and-swap loop.
  ticket,     ///< An atomic that counts, and whose result is used.
  reduction,  ///< An atomic, or a test of an mbarrier, whose result is not used.
  mbarrier,   ///< Reads or changes an mbarrier's own bytes, or fences only their initialisation.
};

/// The path by which an access reaches memory (races/proxies.hpp). A step whose address is that of a tensor map has the
/// last.
enum class Proxy : std::uint8_t { generic, async, tensor_map };

/// How a step accesses memory, or what a fence orders.
struct Access {
  Space space = Space::generic;
  std::uint8_t size = 0;   ///< In bytes. Also the alignment that it needs.
  bool is_strong = false;  ///< PTX's word for volatile, relaxed, acquire, release or atomic.
  bool is_volatile = false;
  bool acquires = false;
  bool releases = false;
  bool bypasses_cache = false;  ///< .cg. It is not strong, but older code polls with it.
  Scope scope = Scope::device;
  AtomicOperation operation = AtomicOperation::none;
  Purpose purpose = Purpose::data;
  bool may_guess = false;       ///< A load that a conditional atomic may follow, perhaps at the same address.
  bool is_noncoherent = false;  ///< .nc, as in __ldg.
  bool spans_cluster = false;   ///< .shared::cluster. Like a generic access, it may be to another block's memory.
  Proxy proxy = Proxy::generic;

  [[nodiscard]] Space space_at(std::uint64_t address) const {
    return space == Space::generic ? space_of(address) : space;
  }

  /// Whether threads signal each other through this access. Its address is then called a flag.
  [[nodiscard]] bool is_signal() const { return is_strong || purpose != Purpose::data; }

  /// Such an atomic does nothing to a value that is good enough already, so code may look first.
  [[nodiscard]] bool is_conditional() const {
    using enum AtomicOperation;
    return operation == cas || operation == min || operation == max || operation == bit_and || operation == bit_or;
  }

  /// Whether a loop that repeats this access may be waiting for another thread.
  [[nodiscard]] bool may_signal() const { return is_strong || bypasses_cache; }
};

/// A register plus a constant.
struct AddressOperand {
  RegisterIndex base = 0;
  bool is_wide = false;
  std::uint64_t offset = 0;
};

/// The kind of work that a step does, and what Step::immediate holds for it. The handler fixes types and details.
enum class Opcode : std::uint8_t {
  compute,     ///< Each lane's result depends only on its sources. Immediate: the rounding mode.
  copy,        ///< Moves one word, unchanged.
  special,     ///< Reads a special register or the active mask. Immediate: which register and axis.
  load,        ///< ld, ldmatrix, wmma.load. Immediate: the number of its Window, or 1 if a matrix is transposed.
  store,       ///< st, stmatrix, wmma.store. Immediate: likewise. Also st.async and red.async, with its type.
  atomic,      ///< atom, red. Immediate: an AtomicForm.
  fence,       ///< fence, membar.
  async,       ///< cp, tensormap. Immediate: the groups that a wait leaves, an arrival's count, or a copy's form.
  mbarrier,    ///< Initialises, updates or tests one.
  collective,  ///< shfl, vote, match, redux, elect. Immediate: the variant, such as up or down.
  sync_warp,   ///< bar.warp.sync.
  barrier,     ///< A barrier of the block or the cluster. Immediate: BarrierFlags.
  matrix,      ///< mma, movmatrix. Immediate: 1 if integer results saturate.
  wgmma,       ///< Immediate: a product's WgmmaFlags, or the groups that a wait leaves pending.
  texture,     ///< Immediate: the channel of tld4, or the axis of txq.
  branch,      ///< bra, brx.
  call,        ///< Immediate: the index in Program::calls.
  leave,       ///< ret, exit.
  trap,        ///< trap, brkpt.
  sleep,       ///< nanosleep.
  stack,       ///< alloca, stacksave, stackrestore. Immediate: the alignment.
};

/// How far one bit of a step's sources can reach in its result, beyond the bits that it is seen to change
/// (unset/trials.hpp).
enum class Spread : std::uint8_t {
  none,    ///< Logic, shifts and the like, which only move bits.
  upward,  ///< Integer arithmetic, by its carries.
  halves,  ///< Arithmetic on a pair of 16-bit values.
  all,
};

/// The handler of a `compute` step, with the widths of its operands.
struct Computation {
  Handler run = nullptr;
  std::uint32_t wide_operands = 0;  ///< A bit for each operand that takes two registers.
};

struct Step {
  Handler run = nullptr;
  std::vector<RegisterIndex> operands{};  ///< Destinations first.
  RegisterIndex guard = kNoGuard;         ///< The predicate of `@p`.
  Mask guard_inversion = 0;               ///< All ones for `@!p`.
  std::uint32_t origin = 0;               ///< An index in Program::origins.
  std::uint32_t immediate = 0;            ///< See Opcode.
  Handler inner = nullptr;    ///< The work itself, if `run` only makes lanes converge or sets the rounding mode.
  Handler watched = nullptr;  ///< What `run` was, if it now first checks for registers that a wgmma is using.
  Opcode opcode = Opcode::compute;
  bool converges = false;      ///< `run` only makes lanes converge.
  bool is_aligned = false;     ///< A barrier that a warp's lanes must all reach at this one step.
  bool has_effect = false;     ///< Other threads, or the launch's results, could tell that it ran.
  std::uint32_t function = 0;  ///< The first step of the function that it is in.
  Spread spread = Spread::all;
  Access access{};                       ///< For a step that accesses memory, as is the next.
  AddressOperand address{};              ///< For a copy between memories, the destination.
  std::vector<std::uint32_t> targets{};  ///< The steps that a branch may go to.

  // Every word that the step writes, and every one that it reads other than its guard, its address and constants.
  std::vector<RegisterIndex> results{};
  std::vector<RegisterIndex> sources{};

  Step& writes(RegisterIndex first, unsigned bytes = 4) { return add_words(results, first, bytes); }
  Step& reads(RegisterIndex first, unsigned bytes = 4) { return add_words(sources, first, bytes); }

  /// Whether the next step may run after it.
  [[nodiscard]] bool falls_through() const {
    return guard != kNoGuard || (opcode != Opcode::branch && opcode != Opcode::leave && opcode != Opcode::trap);
  }

  /// Whether it only computes registers from registers.
  [[nodiscard]] bool is_pure() const {
    return opcode == Opcode::compute || opcode == Opcode::copy || opcode == Opcode::collective ||
           opcode == Opcode::matrix || opcode == Opcode::texture;
  }

 private:
  Step& add_words(std::vector<RegisterIndex>& words, RegisterIndex first, unsigned bytes) {
    for (unsigned word = 0; 4 * word < bytes; ++word) words.push_back(first + word);
    return *this;
  }
};

/// Where a step came from, for messages.
struct Origin {
  std::string_view instruction;
  std::uint32_t line = 0;
  ptx::SourceLine source;
  ptx::SourceLine inlined_at;
};

/// Some bytes of a function's frame in local memory. Arguments and results are passed by copying these.
struct Slot {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

/// Functions have fixed registers, placed above those of their callers. Only a recursive call has to save any.
struct Function {
  std::string_view name;
  std::uint32_t entry = 0;
  RegisterIndex first_register = 0;
  RegisterIndex register_count = 0;
  std::uint32_t frame_size = 0;
  std::uint32_t frame_alignment = 16;
  std::vector<Slot> parameters{};  ///< A kernel's are in Launch::parameters, not in its frame.
  std::vector<Slot> results{};
  std::vector<std::uint8_t> variable_words{};  ///< How many registers each of its PTX registers takes, in order.
};

struct CallSite {
  std::uint64_t caller = 0;  ///< A function's address.
  std::vector<Slot> arguments{};
  std::vector<Slot> results{};
};

/// The dynamic shared memory is a variable with an empty name.
struct SharedVariable {
  std::string name;
  std::uint32_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t offset = 0;  ///< In a block's storage, where variables lie close together. BlockInfo sets it.

  [[nodiscard]] std::int64_t offset_of(std::uint32_t at) const { return static_cast<std::int32_t>(at - address); }
  [[nodiscard]] bool holds(std::uint32_t start, std::uint32_t length) const {
    return length <= size && start - address <= size - length;
  }
};

/// What the global addresses that a program writes are computed from (written_regions.hpp).
struct StoreRoots {
  std::vector<Slot> parameters;
  std::vector<std::uint64_t> addresses;
  bool has_others = false;  ///< Such as a pointer that is loaded from memory.
};

struct Program {
  std::vector<Step> steps;                ///< The kernel's come last.
  std::vector<Step> invariant_steps;      ///< A warp runs them once, for all its blocks (invariants.hpp).
  std::vector<RegisterIndex> unassigned;  ///< The kernel's own registers that a thread may read before any write.
  bool keeps_state_in_registers = false;  ///< It calls functions, or may read the carry flag before any write.
  std::uint32_t window_count = 0;
  std::vector<Origin> origins;
  std::vector<std::uint32_t> constants;         ///< The value of each register from kFirstConstant on.
  std::vector<RegisterIndex> shared_addresses;  ///< The constants to which each block adds its rank (address_map.hpp).
  RegisterIndex register_count = 0;
  std::uint64_t kernel = 0;
  std::unordered_map<std::uint64_t, Function> functions;  ///< By address.
  std::vector<CallSite> calls;
  StoreRoots store_roots;
  bool has_wgmma = false;
  bool reads_signals = false;  ///< Whether any step could acquire what another has released.
  bool uses_async_proxy = false;

  std::vector<SharedVariable> shared_variables;
  std::uint32_t dynamic_shared_address = kDynamicSharedBase;
  std::map<std::uint64_t, std::string_view> source_files;

  [[nodiscard]] const Function& kernel_function() const { return functions.at(kernel); }
};

}  // namespace cubin::emulator
