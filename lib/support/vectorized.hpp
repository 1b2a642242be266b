// Compiles a piece of code once for each instruction set, and picks the processor's widest at run time. So the binary
// runs on any x86-64. Elsewhere the baseline already has vectors, such as Arm's NEON, and is the only version.
//
// Everything that the code calls is inlined into it, where the definition is visible, so that the compiler can
// vectorise it too. Mark a large or rare callee `noinline`. All versions must give the same bits: nothing is
// contracted, so use a fused multiply-add only where the baseline computes the same result.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __x86_64__
#define CUBIN_AVX2_FEATURES "avx2,fma,f16c,bmi,bmi2,popcnt"
#define CUBIN_AVX2 gnu::target(CUBIN_AVX2_FEATURES)
#define CUBIN_AVX512 gnu::target(CUBIN_AVX2_FEATURES ",avx512f,avx512bw,avx512dq,avx512vl")
#endif

// Goes after the parameters of a large lambda in such code. clang's `flatten` inlines only the outermost calls.
#define CUBIN_INLINED __attribute__((always_inline))

// Goes before a loop in which no iteration reads what another writes, and takes OpenMP's clauses. gcc then vectorises
// it even if it has many branches. clang needs no hint, and would warn wherever it could not follow one.
#ifdef __clang__
#define CUBIN_SIMD(...)
#else
#define CUBIN_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define CUBIN_SIMD(...) CUBIN_PRAGMA(omp simd __VA_ARGS__)
#endif

// For such a loop that often writes the array that it reads, where clang's own test for overlap would fail.
#ifdef __clang__
#define CUBIN_SIMD_IN_PLACE _Pragma("clang loop vectorize(assume_safety)")
#else
#define CUBIN_SIMD_IN_PLACE _Pragma("GCC ivdep")
#endif

namespace cubin {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// The widest that the processor has, but no wider than CUBIN_INSTRUCTION_SET names.
InstructionSet instruction_set();

/// Tells code which version of it is being compiled.
template <InstructionSet Set>
struct VectorTarget {
  static constexpr std::size_t kVectorBytes = std::size_t{16} << static_cast<unsigned>(Set);
};

/// The versions of a lambda without captures, whose first parameter takes a VectorTarget, and the others Arguments.
template <typename Code, typename... Arguments>
class Versions {
 public:
  /// No version beyond kLimit is compiled.
  template <InstructionSet kLimit = InstructionSet::avx512>
  static auto* widest() {
#ifdef __x86_64__
    const InstructionSet set = instruction_set();
    if constexpr (kLimit == InstructionSet::avx512) {
      if (set == InstructionSet::avx512) return &avx512;
    }
    if (set >= InstructionSet::avx2) return &avx2;
#endif
    return &baseline;
  }

 private:
  [[gnu::flatten]] static auto baseline(Arguments... arguments) {
    return Code()(VectorTarget<InstructionSet::baseline>(), arguments...);
  }
#ifdef __x86_64__
  [[CUBIN_AVX2, gnu::flatten]] static auto avx2(Arguments... arguments) {
    return Code()(VectorTarget<InstructionSet::avx2>(), arguments...);
  }
  [[CUBIN_AVX512, gnu::flatten]] static auto avx512(Arguments... arguments) {
    return Code()(VectorTarget<InstructionSet::avx512>(), arguments...);
  }
#endif
};

/// Returns a pointer to a function of Arguments, which is the widest version of `code`.
template <typename... Arguments, typename Code>
auto* widest_version(Code /*code*/) {
  return Versions<Code, Arguments...>::widest();
}

/// Calls the widest version of `work(target)`.
template <typename Work>
auto vectorized(const Work& work) {
  static auto* const version = widest_version<const Work&>([](auto target, const Work& code) { return code(target); });
  return version(work);
}

}  // namespace cubin
