#include "launcher/kernel_hints.hpp"

#include "container/cubin_file.hpp"
#include "ptx/parser.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

using container::InfoAttribute;
using Extent = std::array<std::uint32_t, 3>;
using HintsBySymbol = std::unordered_map<std::string, KernelHints>;

void merge(HintsBySymbol& all, std::string_view symbol, std::size_t parameter_count,
           const std::optional<Extent>& extent) {
  const std::optional<Dim3> block =
      extent ? std::optional(Dim3((*extent)[0], (*extent)[1], (*extent)[2])) : std::nullopt;
  KernelHints& hints = all.try_emplace(std::string(symbol), KernelHints{parameter_count, block}).first->second;
  hints.parameter_count = std::max(*hints.parameter_count, parameter_count);
  if (hints.required_block && !(block && is_same(*hints.required_block, *block))) hints.required_block.reset();
}

void add_from_cubin(ByteView bytes, HintsBySymbol& all) {
  constexpr std::string_view kPrefix = ".nv.info.";
  const container::ElfFile cubin(bytes);
  for (const container::ElfSection& section : cubin.sections()) {
    if (!section.name.starts_with(kPrefix)) continue;
    std::size_t count = 0;
    std::optional<Extent> block;
    for (const container::InfoRecord& record : container::read_info_records(cubin.data_of(section))) {
      if (record.attribute == InfoAttribute::kParameter || record.attribute == InfoAttribute::kLargeParameter) ++count;
      if (record.attribute == InfoAttribute::kRequiredBlock)
        block = read_at<Extent>(record.payload, 0, "a block's size");
    }
    merge(all, section.name.substr(kPrefix.size()), count, block);
  }
}

void add_from_ptx(std::string_view text, HintsBySymbol& all) {
  for (const ptx::Function& function : ptx::parse_module(up_to_nul(text)).functions) {
    if (function.is_kernel && function.body)
      merge(all, function.name, function.parameters.size(), function.directives.reqntid);
  }
}

}  // namespace

HintsBySymbol read_hints(std::span<const container::Image> images) {
  HintsBySymbol all;
  try {
    for (const container::Image& image : images) {
      if (image.compression != container::Compression::none) continue;
      if (image.kind == container::Kind::cubin) add_from_cubin(image.stored, all);
      if (image.kind == container::Kind::ptx) add_from_ptx(as_text(image.stored), all);
    }
  } catch (const Error&) {
    all.clear();  // The driver is the judge of an image, and may know a newer format.
  }
  return all;
}

}  // namespace cubin::detail
