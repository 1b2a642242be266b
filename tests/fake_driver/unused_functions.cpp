// The launcher asks for these when it loads the driver. Those that the stand-in does not define fail.
#include "launcher/driver.hpp"
#include "support/shared_library.hpp"

#define CUBIN_FAIL(function)                                                                                       \
  __attribute__((weak, visibility("default"))) CUresult failing_##function() __asm__(CUBIN_SYMBOL_NAME(function)); \
  CUresult failing_##function() { return CUDA_ERROR_NOT_SUPPORTED; }
CUBIN_DRIVER_FUNCTIONS(CUBIN_FAIL)
