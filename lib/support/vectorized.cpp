#include "support/vectorized.hpp"

#include <algorithm>

#include "support/environment.hpp"
#include "support/error.hpp"

namespace cubin {
namespace {

InstructionSet widest_supported() {
#ifdef __x86_64__
  // Every processor with these three also has F16C, BMI1 and POPCNT, which not all compilers can ask about.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return InstructionSet::baseline;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

InstructionSet widest_allowed() {
  const std::string name = environment("CUBIN_INSTRUCTION_SET").value_or("");
  if (name == "baseline") return InstructionSet::baseline;
  if (name == "avx2") return InstructionSet::avx2;
  if (name == "avx512" || name.empty()) return InstructionSet::avx512;
  refuse("CUBIN_INSTRUCTION_SET is {:?}, but must be baseline, avx2 or avx512", name);
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(widest_supported(), widest_allowed());
  return chosen;
}

}  // namespace cubin
