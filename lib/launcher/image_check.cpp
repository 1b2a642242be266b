#include "launcher/image_check.hpp"

#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "container/formats.hpp"
#include "ptx/lexer.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

using container::Image;

/// Returns the PTX's target. Only the outline is checked: the driver may know a newer PTX than the parser does.
std::string_view check_ptx(std::string_view text) {
  std::string_view target;
  bool is_in_declaration = false;
  for (ptx::Lexer lexer(text); !lexer.at_end();) {
    if (lexer.peek().text == "{") {
      lexer.take_block();
      is_in_declaration = false;
      continue;
    }
    const std::string_view word = lexer.take().text;
    if (target.empty() && (word.starts_with("sm_") || word.starts_with("compute_"))) target = word;
    for (const std::string_view opener :
         {".entry", ".func", ".visible", ".extern", ".weak", ".global", ".const", ".shared"}) {
      is_in_declaration |= word == opener;
    }
    is_in_declaration &= word != ";";
  }
  if (is_in_declaration || target.empty()) refuse("truncated: the PTX ends in the middle of a declaration");
  return target;
}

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

std::vector<Image> check_image(ByteView bytes) {
  constexpr std::string_view kFatbinWrapper = "\xb1\x43\x62\x46";
  constexpr std::size_t kWrapperSize = 24;
  const std::string_view text = up_to_nul(as_text(bytes));
  std::vector<Image> images;
  if (container::is_fatbin(bytes)) {
    container::visit_fatbin(bytes, 0, [&](const Image& image) { images.push_back(image); });
  } else if (container::is_cubin(bytes)) {
    images.push_back(container::cubin_at(bytes));
  } else if (ptx::looks_like_ptx(text)) {
    if (const auto target = container::Architecture::parse(check_ptx(text))) {
      images.push_back(Image::bare(container::Kind::ptx, *target, bytes));
    }
  } else if (bytes.empty()) {
    refuse("it is empty");
  } else if (container::is_elf_for(bytes, EM_AMDGPU) || container::is_bundle(bytes)) {
    refuse("this is code for an AMD GPU, and the launcher is for NVIDIA's; give it to hipModuleLoadData");
  } else if ((container::is_elf(bytes) && bytes.size() >= sizeof(Elf64_Ehdr)) || container::is_archive(bytes)) {
    refuse("this is host code; `cubin-tool extract` writes out the GPU code in it");
  } else if (bytes.size() < kWrapperSize ||
             (!text.starts_with(kFatbinWrapper) && !text.starts_with(container::kTileIrMagic))) {
    refuse("this is not a cubin, a fatbin or PTX, or only the start of one");
  }
  return images;
}

HintsBySymbol read_hints(std::span<const container::Image> images) {
  HintsBySymbol all;
  try {
    for (const container::Image& image : images) {
      if (image.compression != container::Compression::none) continue;
      if (image.kind == container::Kind::cubin) add_from_cubin(image.stored, all);
      if (image.kind == container::Kind::ptx) add_from_ptx(as_text(image.stored), all);
    }
  } catch (const Error&) {
    all.clear();  // Not an error: the driver may know a newer format.
  }
  return all;
}

}  // namespace cubin::detail
