cubin_add_module(c_api
  SOURCES compiling.cpp launching.cpp status.cpp
  USES compiler launcher
  LINKS cubin_cuda_headers)
target_include_directories(cubin_c_api PUBLIC ${cubin_BINARY_DIR}/include)
