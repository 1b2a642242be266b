if(CMAKE_VERSION VERSION_LESS 3.20)
  set(cubin_FOUND FALSE)
  set(cubin_NOT_FOUND_MESSAGE "it needs CMake 3.20 or later")
  return()
endif()

# Only the static launcher_runtime needs it, and it can be sought only with one of these languages.
if((CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED) AND NOT TARGET CUDA::cudart_static)
  find_package(CUDAToolkit QUIET)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/cubin-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CubinFunctions.cmake)
