// The compiler itself reads the kernel, with #embed.
#include <cubin/launcher.hpp>

#include "../sample.hpp"

#ifdef __has_embed

const unsigned char kernels[] = {
#embed KERNELS_PATH
};
const cubin::EmbeddedModule module(kernels);

int main() {
  return run_sample([](const GpuArray& x) { module.kernel("add_one").launch({1, 256}, x.data(), x.data(), x.size()); });
}

#else

int main() {
  std::puts("This sample needs a compiler with #embed, such as clang 19 or gcc 15.");
  return 77;
}

#endif
