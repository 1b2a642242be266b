cubin_add_module(compiler
  SOURCES amd_headers.cpp cache.cpp compiler.cpp encoding.cpp fingerprint.cpp hip_headers.cpp hiprtc_library.cpp
          hiprtc_program.cpp hiprtc_source.cpp include_scanner.cpp nvcc_flags.cpp nvrtc_library.cpp nvrtc_program.cpp
          options.cpp snapshot.cpp standard_headers.cpp toolkit_headers.cpp
  USES container
  LINKS cubin_cuda_headers cubin_xxhash_headers)
target_compile_definitions(cubin_compiler PRIVATE
  CUBIN_TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}" CUBIN_VERSION="${PROJECT_VERSION}")
