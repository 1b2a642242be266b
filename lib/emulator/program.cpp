#include "emulator/program.hpp"

#include "support/format.hpp"

namespace cubin::emulator {

std::string Program::describe(std::uint32_t step) const {
  const Origin& origin = origins[steps[step].origin];
  const auto place = [this](const ptx::SourceLine& source) {
    const auto file = source_files.find(source.file);
    return formatted("{}:{}", file != source_files.end() ? file->second : "?", source.line);
  };
  std::string in_ptx = formatted("{}, line {} of the PTX", origin.instruction, origin.line);
  if (origin.source.line == 0) return in_ptx;
  if (origin.inlined_at.line == 0) return formatted("{} ({})", place(origin.source), in_ptx);
  return formatted("{}, inlined at {} ({})", place(origin.source), place(origin.inlined_at), in_ptx);
}

}  // namespace cubin::emulator
