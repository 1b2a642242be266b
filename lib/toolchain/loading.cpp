#include "toolchain/loading.hpp"

#include "container/known_gpus.hpp"
#include "cubin/compiler.hpp"
#include "image/cubin_contents.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"
#include "toolchain/ptxas.hpp"

namespace cubin::toolchain {
namespace {

bool nvrtc_knows(unsigned sm) {
  try {
    return std::ranges::count(compiler::nvrtc_info().architectures, static_cast<int>(sm)) != 0;
  } catch (const Error&) {
    return false;
  }
}

void check_linked(const image::Image& cubin, const std::string& kernel) {
  constexpr std::size_t kMaxListed = 5;
  const std::vector<std::string> symbols = image::undefined_symbols(image::unpack(cubin), kernel);
  if (symbols.empty()) return;
  const auto quoted = [](const std::string& symbol) { return formatted("`{}`", image::demangle(symbol).text()); };
  refuse("it was built with -rdc, and does not define {}; link it first, as `nvcc -dlink -cubin` does",
         joined_up_to(kMaxListed, symbols, ", ", quoted));
}

Loaded check_assembles(const image::Image& ptx, unsigned gpu_sm, const std::string& kernel) {
  const image::Architecture& own = ptx.architecture;
  const image::Architecture wanted = own.ptx_runs_on(gpu_sm) ? image::Architecture{gpu_sm, own.suffix} : own;
  const Bytes text = image::unpack(ptx);
  const Assembly assembly = assemble(as_text(text), wanted, kernel);
  if (assembly.cubin.empty()) {
    // Most mistakes show for any architecture.
    const bool is_partly_checked = wanted != own && !assemble(as_text(text), own, kernel).cubin.empty();
    return {.note = is_partly_checked
                        ? formatted("PTX was assembled only for {}: {}", own.text(), assembly.obstacle)
                        : formatted("PTX was not assembled, so a driver may still refuse it: {}", assembly.obstacle)};
  }
  // A fatbin may hold options for the driver's compiler, such as a limit on registers.
  return ptx.is_bare() ? Loaded{image::read_cubin(assembly.cubin).kernels} : Loaded{};
}

}  // namespace

void check_exists(const image::Architecture& architecture) {
  if (architecture.is_amd()) return;
  container::check_suffix(architecture);
  if (!container::is_known_sm(architecture.sm) && !nvrtc_knows(architecture.sm))
    refuse("there is no {}; if it is a new GPU, set CUDA_HOME to a toolkit that knows it", architecture.text());
}

bool is_checked_by_kernel(const image::Image& image) {
  constexpr std::uint64_t kMaxWholeBytes = 1 << 20;  // Assembling that takes several seconds.
  return image.kind == image::Kind::cubin || (image.kind == image::Kind::ptx && image.size > kMaxWholeBytes);
}

Loaded check_loading(const image::Image& image, unsigned gpu_sm, const std::string& kernel) {
  if (image.kind == image::Kind::ptx) return check_assembles(image, gpu_sm, is_checked_by_kernel(image) ? kernel : "");
  if (image.kind == image::Kind::cubin) check_linked(image, kernel);
  return {};
}

}  // namespace cubin::toolchain
