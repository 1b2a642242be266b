#include "embed/target.hpp"

#include <elf.h>

#include "support/error.hpp"

namespace cubin::embed {

Target host_target() { return parse_target(CUBIN_HOST_PROCESSOR); }

Target parse_target(std::string_view triple) {
  for (const std::string_view system : {"windows", "mingw", "cygwin", "apple", "darwin"}) {
    if (triple.find(system) != std::string_view::npos)
      refuse("{} does not use ELF objects; write a header instead", triple);
  }
  if (triple.ends_with("x32") || triple.ends_with("ilp32"))
    refuse("{} has 32-bit pointers, which CUDA does not support", triple);
  const std::string_view processor = triple.substr(0, triple.find('-'));
  if (processor == "x86_64" || processor == "amd64") {
    return {EM_X86_64, 0, GNU_PROPERTY_X86_FEATURE_1_AND,
            GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK};
  }
  if (processor == "aarch64" || processor == "arm64") {
    // glibc 2.28 has no names for these.
    constexpr std::uint32_t kFeatures = 0xc0000000;
    constexpr std::uint32_t kBranchTargets = 1;
    constexpr std::uint32_t kPointerAuthentication = 2;
    constexpr std::uint32_t kGuardedControlStack = 4;
    return {EM_AARCH64, 0, kFeatures, kBranchTargets | kPointerAuthentication | kGuardedControlStack};
  }
  if (processor == "ppc64le" || processor == "powerpc64le") {
    constexpr std::uint32_t kAbiVersion2 = 2;
    return {EM_PPC64, kAbiVersion2};
  }
  if (processor == "riscv64" || processor == "riscv64gc") return {EM_RISCV, EF_RISCV_FLOAT_ABI_DOUBLE};
  refuse("`{}` is not a known target; the processor is {}", triple, kProcessorNames);
}

bool is_known_machine(std::uint16_t machine) {
  return machine == EM_X86_64 || machine == EM_AARCH64 || machine == EM_PPC64 || machine == EM_RISCV;
}

}  // namespace cubin::embed
