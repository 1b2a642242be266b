cmake_minimum_required(VERSION 3.25)
project(cubin VERSION 0.1.0 LANGUAGES C CXX) # LLVM's package configuration needs C.

option(CUBIN_WERROR "Treat compiler warnings as errors" OFF)
option(CUBIN_UNITY_BUILD "Compile each module as one file, which makes a full build much quicker" ON)
option(CUBIN_BUILD_TESTS "Build the tests" OFF)
option(CUBIN_BUILD_PYTHON "Build the Python package" ${CUBIN_BUILD_TESTS})
option(CUBIN_INSTALL "Install the tool, the libraries and the package" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags for release builds" FORCE)
  endif()
endif()

include(lib/cmake/Dependencies.cmake)
include(lib/cmake/Modules.cmake)
include(lib/cmake/CubinFunctions.cmake)

# Object files go under modules/, so that build/lib holds only what ships.
add_subdirectory(lib modules)
add_subdirectory(tools/cubin-tool)

get_property(public_libraries GLOBAL PROPERTY CUBIN_PUBLIC_LIBRARIES)
add_custom_target(cubin_shipped)
add_dependencies(cubin_shipped cubin-tool ${public_libraries})

if(CUBIN_INSTALL)
  include(lib/cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(lib/cmake/Package.cmake)
  endif()
endif()
if(CUBIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
