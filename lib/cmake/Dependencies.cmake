# What the libraries need, which is only headers: the driver, NVRTC and HIP are loaded at run time.

find_package(fmt 9 CONFIG REQUIRED)
find_package(Threads REQUIRED)

find_package(CUDAToolkit 12.4 QUIET)
if(NOT CUDAToolkit_FOUND)
  find_path(CUBIN_CUDA_INCLUDE_DIR nvrtc.h PATH_SUFFIXES nvidia/cu13/include DOC "Has cuda.h and nvrtc.h")
  if(NOT CUBIN_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "No CUDA Toolkit 12.4 or later was found; set CUDAToolkit_ROOT, or CUBIN_CUDA_INCLUDE_DIR")
  endif()
  set(CUDAToolkit_INCLUDE_DIRS ${CUBIN_CUDA_INCLUDE_DIR})
endif()

add_library(cubin_cuda_headers INTERFACE)
target_include_directories(cubin_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

find_path(CUBIN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(cubin_xxhash_headers INTERFACE)
target_include_directories(cubin_xxhash_headers SYSTEM INTERFACE ${CUBIN_XXHASH_INCLUDE_DIR})
