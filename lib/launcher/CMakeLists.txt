cubin_add_module(launcher
  SOURCES context.cpp driver.cpp image_check.cpp kernel_on_device.cpp kernel_state.cpp library.cpp
  USES container names ptx
  LINKS cubin_cuda_headers)
