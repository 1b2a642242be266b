// libFuzzer's entry points. CUBIN_FUZZ_TARGET names the target; `make fuzz` sees to that.
#include <algorithm>

#include "fuzz/targets.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cubin;
  static const fuzz::Target chosen = [] {
    const std::span<const fuzz::Target> all = fuzz::targets();
    const auto found = std::find_if(all.begin(), all.end(), [](const fuzz::Target& target) {
      return target.name == environment("CUBIN_FUZZ_TARGET");
    });
    if (found == all.end()) refuse("CUBIN_FUZZ_TARGET names no target");
    return *found;
  }();
  static_cast<void>(chosen.accepts({data, size}));
  return 0;
}
