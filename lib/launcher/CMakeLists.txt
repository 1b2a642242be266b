cubin_add_module(launcher
  SOURCES context.cpp driver.cpp driver_backend.cpp image_check.cpp kernel.cpp kernel_hints.cpp kernel_names.cpp
          kernel_on_device.cpp kernel_state.cpp library.cpp module.cpp
  USES container ptx
  LINKS cubin_cuda_headers)
