if(CMAKE_VERSION VERSION_LESS 3.20)
  set(cubin_FOUND FALSE)
  set(cubin_NOT_FOUND_MESSAGE "it needs CMake 3.20 or later")
  return()
endif()

# The tool needs neither of these, and only the static launcher_runtime needs the toolkit.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_package(Threads QUIET)
  if(NOT TARGET CUDA::cudart_static)
    find_package(CUDAToolkit QUIET)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/cubin-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CubinFunctions.cmake)
