#include "audit/summary.hpp"

#include <algorithm>

namespace cubin::audit {
namespace {

KernelSummary summary_of(std::span<const Kernel*> records) {
  KernelSummary summary{records.front()->name};
  const bool has_machine_code = std::any_of(records.begin(), records.end(),
                                            [](const Kernel* kernel) { return kernel->target->is_machine_code(); });
  std::set<std::pair<const Target*, std::uint64_t>> seen;
  std::map<const Target*, bool> is_stack_known;  // A library built with -rdc has a kernel both unlinked and linked.
  for (const Kernel* kernel : records) {
    const std::uint64_t size = kernel->figures.code_size.value_or(0);
    const std::uint64_t repeats = kernel->copies - (seen.emplace(kernel->target, kernel->code_hash).second ? 1 : 0);
    summary.images += kernel->copies;
    summary.code_size += kernel->copies * size;
    summary.repeats += repeats;
    summary.repeated_size += repeats * size;
    if (has_machine_code && !kernel->target->is_machine_code()) continue;
    for (const auto& [name, figure] : kFigures)
      summary.most.*figure = std::max(summary.most.*figure, kernel->figures.*figure);
    is_stack_known[kernel->target] |= !kernel->is_stack_minimum;
  }
  summary.is_stack_minimum =
      std::any_of(is_stack_known.begin(), is_stack_known.end(), [](const auto& each) { return !each.second; });
  return summary;
}

template <typename Item>
void sort_largest_first(std::vector<Item>& items, std::uint64_t Item::*size) {
  std::stable_sort(items.begin(), items.end(), [&](const Item& a, const Item& b) { return a.*size > b.*size; });
}

}  // namespace

std::vector<KernelSummary> largest_kernels(const Inventory& inventory) {
  std::map<std::string_view, std::vector<const Kernel*>> by_identity;
  for (const File& file : inventory.files) {
    for (const Kernel& kernel : file.kernels) by_identity[kernel.name->identity()].push_back(&kernel);
  }
  std::vector<KernelSummary> summaries;
  summaries.reserve(by_identity.size());
  for (auto& [identity, records] : by_identity) summaries.push_back(summary_of(records));
  sort_largest_first(summaries, &KernelSummary::code_size);
  return summaries;
}

std::vector<KernelSummary> repeated_kernels(std::vector<KernelSummary> kernels) {
  std::erase_if(kernels, [](const KernelSummary& kernel) { return kernel.repeats == 0; });
  sort_largest_first(kernels, &KernelSummary::repeated_size);
  return kernels;
}

std::vector<IdenticalImages> identical_images(const Inventory& inventory) {
  std::vector<IdenticalImages> groups;
  std::map<std::pair<const Target*, decltype(ImageRecord::hash)>, std::size_t> group_numbers;
  for (const File& file : inventory.files) {
    for (std::size_t index = 0; index < file.images.size(); ++index) {
      const ImageRecord& image = file.images[index];
      if (image.hash == ImageRecord().hash) continue;
      const auto [entry, is_first] = group_numbers.try_emplace({image.target, image.hash}, groups.size());
      IdenticalImages& group = is_first ? groups.emplace_back(IdenticalImages{image.target}) : groups[entry->second];
      group.places.push_back({&file, index + 1});
      if (!is_first) group.repeated_size += image.stored;
    }
  }
  std::erase_if(groups, [](const IdenticalImages& group) { return group.places.size() == 1; });
  sort_largest_first(groups, &IdenticalImages::repeated_size);
  return groups;
}

}  // namespace cubin::audit
