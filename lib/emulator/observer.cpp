#include "emulator/observer.hpp"

#include <algorithm>

#include "image/signature.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/format.hpp"

namespace cubin::emulator {

BlockInfo::BlockInfo(const Program& code, const Extent& grid_size, const Extent& block_size,
                     std::uint32_t dynamic_shared, const Extent& cluster_size, std::uint32_t rank_in_cluster)
    : program(code),
      grid(grid_size),
      size(block_size),
      cluster(cluster_size),
      cluster_blocks(static_cast<std::uint32_t>(volume_of(cluster_size))),
      rank(rank_in_cluster),
      shared_variables(code.shared_variables) {
  for (const SharedVariable& variable : shared_variables) {
    if (variable.address - code.dynamic_shared_address < dynamic_shared)
      unsupported("the CPU device has no room for {} within wgmma's reach", name_of(variable));
  }
  shared_variables.push_back({"", code.dynamic_shared_address, dynamic_shared});
  for (SharedVariable& variable : shared_variables) {
    variable.offset = shared_bytes + variable.address % 16;  // An aligned access is aligned in the storage too.
    shared_bytes = static_cast<std::uint32_t>(align_up(std::uint64_t{variable.offset} + variable.size, 16));
  }
}

const SharedVariable& BlockInfo::closest_shared_variable(std::uint32_t address) const {
  const auto distance_to = [address](const SharedVariable& variable) {
    return std::max(-variable.offset_of(address), variable.offset_of(address) + 1 - variable.size);
  };
  return *std::min_element(shared_variables.begin(), shared_variables.end(),
                           [&](const auto& a, const auto& b) { return distance_to(a) < distance_to(b); });
}

Extent BlockInfo::coordinates_of(std::uint64_t block) const {
  if (cluster_blocks == 1) return coordinates_in(grid, block);
  const Extent outer =
      coordinates_in({grid[0] / cluster[0], grid[1] / cluster[1], grid[2] / cluster[2]}, block / cluster_blocks);
  const Extent inner = coordinates_in(cluster, block % cluster_blocks);
  return {outer[0] * cluster[0] + inner[0], outer[1] * cluster[1] + inner[1], outer[2] * cluster[2] + inner[2]};
}

std::string BlockInfo::block_name(std::uint64_t block) const {
  return formatted("block [{}]", joined(coordinates_of(block), ", "));
}

std::string BlockInfo::thread_name(std::uint64_t block, std::uint32_t thread) const {
  return formatted("{}, thread [{}]", block_name(block), joined(coordinates_in(size, thread), ", "));
}

std::string BlockInfo::shared_place(std::uint64_t offset) const {
  const auto variable = std::find_if(shared_variables.begin(), shared_variables.end(),
                                     [&](const SharedVariable& each) { return offset - each.offset < each.size; });
  const std::string owner = cluster_blocks > 1 ? " of " + block_name(index) : "";
  return formatted("offset {} of {}{}", offset - variable->offset, name_of(*variable), owner);
}

std::string BlockInfo::location_of(std::uint32_t step) const {
  const Origin& origin = program.origins[program.steps[step].origin];
  const auto place = [this](const ptx::SourceLine& source) {
    const auto file = program.source_files.find(source.file);
    return formatted("{}:{}", file != program.source_files.end() ? file->second : "?", source.line);
  };
  std::string in_ptx = formatted("{}, line {} of the PTX", origin.instruction, origin.line);
  if (origin.source.line == 0) return in_ptx;
  if (origin.inlined_at.line == 0) return formatted("{} ({})", place(origin.source), in_ptx);
  return formatted("{}, inlined at {} ({})", place(origin.source), place(origin.inlined_at), in_ptx);
}

std::string variable_name(const std::string& symbol) {
  std::string name = image::demangle(symbol.substr(0, symbol.find("_$_"))).name;  // The compiler may split an array.
  const std::size_t end_of_function = name.rfind("::");
  return symbol.starts_with("_ZZ") && end_of_function != std::string::npos ? name.substr(end_of_function + 2) : name;
}

std::string name_of(const SharedVariable& variable) {
  return variable.name.empty() ? "the dynamic shared memory" : "the shared variable " + variable_name(variable.name);
}

std::string name_of(const Region& region) {
  return region.element_size != 0 ? region.name : variable_name(region.name);
}

std::string_view verb_of(AccessKind kind) {
  constexpr std::array kVerbs{"read", "wrote", "atomically changed"};
  return kVerbs[static_cast<std::size_t>(kind)];
}

}  // namespace cubin::emulator
