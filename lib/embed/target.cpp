#include "embed/target.hpp"

#include <llvm/BinaryFormat/ELF.h>

#include "support/error.hpp"

namespace cubin::embed {

Target host_target() { return parse_target(CUBIN_HOST_PROCESSOR); }

Target parse_target(std::string_view triple) {
  namespace elf = llvm::ELF;
  for (const std::string_view system : {"windows", "mingw", "apple", "darwin"}) {
    if (triple.find(system) != std::string_view::npos)
      refuse("{} does not use ELF objects; write a header or source instead", triple);
  }
  const std::string_view processor = triple.substr(0, triple.find('-'));
  if (processor == "x86_64" || processor == "amd64") {
    return {elf::EM_X86_64, 0, elf::GNU_PROPERTY_X86_FEATURE_1_AND,
            elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK};
  }
  if (processor == "aarch64" || processor == "arm64") {
    constexpr std::uint32_t kGuardedControlStack = 4;
    return {elf::EM_AARCH64, 0, elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
            elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI | elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC | kGuardedControlStack};
  }
  if (processor == "ppc64le" || processor == "powerpc64le") {
    constexpr std::uint32_t kAbiVersion2 = 2;
    return {elf::EM_PPC64, kAbiVersion2};
  }
  if (processor == "riscv64") return {elf::EM_RISCV, elf::EF_RISCV_FLOAT_ABI_DOUBLE};
  refuse("`{}` is not a known target; the processors are x86_64, aarch64, ppc64le and riscv64", triple);
}

}  // namespace cubin::embed
