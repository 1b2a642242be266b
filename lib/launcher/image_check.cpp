#include "launcher/image_check.hpp"

#include "container/archive.hpp"
#include "container/bundle_signature.hpp"
#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "ptx/lexer.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::detail {
namespace {

using container::Image;

/// Returns its target. Only the outline is checked: the driver may know a newer PTX than the parser does.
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

}  // namespace

std::vector<Image> check_image(ByteView bytes) {
  constexpr std::string_view kFatbinWrapper = "\xb1\x43\x62\x46";
  constexpr std::size_t kWrapperSize = 24;
  constexpr std::string_view kTileIr = "\177TileIR";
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
  } else if (bytes.size() < kWrapperSize || (!text.starts_with(kFatbinWrapper) && !text.starts_with(kTileIr))) {
    refuse("this is not a cubin, a fatbin or PTX, or only the start of one");
  }
  return images;
}

}  // namespace cubin::detail
