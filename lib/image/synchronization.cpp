#include "image/synchronization.hpp"

#include <algorithm>
#include <unordered_set>

#include "container/cubin_file.hpp"
#include "image/ptx_contents.hpp"
#include "ptx/body_summary.hpp"
#include "ptx/parser.hpp"

namespace cubin::image {
namespace {

bool may_synchronize(std::string_view opcode) {
  constexpr std::array kLoadModifiers{".volatile", ".relaxed", ".acquire", ".mmio", ".cv", ".cg"};
  const auto has = [&](std::string_view part) { return opcode.find(part) != std::string_view::npos; };
  if (has(".shared")) return false;
  return opcode.starts_with("atom.") || opcode.starts_with("red.") ||
         (opcode.starts_with("ld.") && std::ranges::any_of(kLoadModifiers, has));
}

Synchronization synchronization_in_ptx(const Image& image, std::string_view kernel) {
  const Bytes text = unpack(image);
  const std::unordered_set<std::string_view> words = ptx::words_reachable(ptx::parse_module(ptx_text(text)), kernel);
  // Cooperative groups find the barrier's address in these two registers, and trap if it is null.
  return {.lacks_dependency_wait = !words.empty() && !words.contains("griddepcontrol.wait"),
          .has_grid_barrier = words.contains("%envreg1") && words.contains("%envreg2") && words.contains("trap"),
          .lacks_atomics = !words.empty() && std::ranges::none_of(words, may_synchronize)};
}

/// griddepcontrol.wait becomes ACQBULK. Its encoding is not published, but is the same from sm_90 to sm_121.
bool has_acqbulk(ByteView code) {
  constexpr std::size_t kInstructionBytes = 16;
  constexpr unsigned kOpcodeMask = 0xfff;
  constexpr unsigned kAcqbulk = 0x82e;
  for (std::size_t at = 0; at + kInstructionBytes <= code.size(); at += kInstructionBytes) {
    if ((read_at<std::uint16_t>(code, at, "an instruction") & kOpcodeMask) == kAcqbulk) return true;
  }
  return false;
}

/// Any function that is not a kernel counts as called.
bool machine_code_lacks_wait(const Image& image, std::string_view kernel) {
  constexpr std::string_view kCodePrefix = ".text.";
  if (image.architecture.sm < 90 || image.architecture.sm > 121) return false;
  const Bytes bytes = unpack(image);
  const container::ElfFile file = container::open_cubin(bytes);
  if (file.header().e_type != ET_EXEC) return false;  // What it calls may be in another file.
  const std::vector<Kernel> kernels = read_contents(image).kernels;
  std::unordered_set<std::string_view> other_kernels;
  for (const Kernel& other : kernels) {
    if (other.symbol != kernel) other_kernels.insert(other.symbol);
  }
  return std::none_of(file.sections().begin(), file.sections().end(), [&](const container::ElfSection& section) {
    return section.name.starts_with(kCodePrefix) && !other_kernels.contains(section.name.substr(kCodePrefix.size())) &&
           has_acqbulk(file.data_of(section));
  });
}

}  // namespace

Synchronization find_synchronization(const Image& image, const Image* ptx, std::string_view kernel) {
  if (image.kind == Kind::ptx) return synchronization_in_ptx(image, kernel);
  if (image.kind != Kind::cubin) return {};
  Synchronization found = ptx != nullptr ? synchronization_in_ptx(*ptx, kernel) : Synchronization();
  // Source usually waits only under `#if __CUDA_ARCH__ >= 900`, so PTX for another architecture proves nothing.
  if (ptx == nullptr || ptx->architecture.sm != image.architecture.sm)
    found.lacks_dependency_wait = machine_code_lacks_wait(image, kernel);
  return found;
}

}  // namespace cubin::image
