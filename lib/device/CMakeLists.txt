cubin_add_module(device
  SOURCES cpu/cpu_device.cpp cpu/cpu_monitor.cpp cpu/tensor_map.cpp
          cuda/cuda_device.cpp cuda/cuda_stopwatch.cpp cuda/fixed_addresses.cpp cuda/guard_pages.cpp
          cuda/shared_poison.cpp cuda/tensor_map.cpp cuda/texture.cpp cuda/virtual_memory.cpp
          hip/hip_device.cpp hip/hip_stopwatch.cpp hip/runtime.cpp memory_pool.cpp
          properties.cpp selection.cpp transfer.cpp
  USES emulator launcher
  LINKS cubin_cuda_headers)
