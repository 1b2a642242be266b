# Builds the programs and images that the tests need. pytest runs all tests, the C++ ones included.

find_package(doctest CONFIG REQUIRED)
find_path(CUBIN_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(CUBIN_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_program(CUBIN_TEST_PYTHON python3 REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # The build directory can be copied to a machine with a GPU.

function(cubin_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LINKS")
  add_executable(${name} ${program_SOURCES})
  cubin_configure_target(${name})
  target_compile_options(${name} PRIVATE -O0) # They compile in half the time, and the work is in the libraries.
  target_include_directories(${name} SYSTEM PRIVATE ${CUBIN_DLPACK_INCLUDE_DIR} ${CUBIN_RANDOM123_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE ${program_LINKS})
endfunction()

add_library(cubin_test_main OBJECT unit/main.cpp)
cubin_configure_target(cubin_test_main)
target_compile_options(cubin_test_main PRIVATE -O0)
target_link_libraries(cubin_test_main PUBLIC doctest::doctest)

add_library(cubin_fuzz_targets OBJECT fuzz/targets.cpp)
cubin_configure_target(cubin_fuzz_targets)
target_include_directories(cubin_fuzz_targets PUBLIC .)
target_link_libraries(cubin_fuzz_targets
  PUBLIC cubin_audit cubin_capture cubin_embed cubin_report cubin_runner cubin_starter cubin_worker)

# Only a build by `make fuzz` has libFuzzer to link. The others compile it all the same.
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  cubin_add_test_program(fuzzer SOURCES fuzz/fuzzer.cpp LINKS cubin_fuzz_targets -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT fuzz/fuzzer.cpp)
  cubin_configure_target(fuzzer)
  target_link_libraries(fuzzer PRIVATE cubin_fuzz_targets)
endif()

cubin_add_test_program(unit-tests
  SOURCES unit/corpus_test.cpp unit/data_owner_test.cpp unit/elementary_test.cpp unit/hoisting_test.cpp
          unit/image_test.cpp unit/jobs_test.cpp unit/limits_test.cpp unit/narrow_floats_test.cpp unit/numeric_test.cpp
          unit/race_detector_test.cpp unit/runner_test.cpp unit/timing_test.cpp
  LINKS cubin_test_main cubin_fuzz_targets cubin_cuda_headers)

cubin_add_test_program(thread-tests SOURCES unit/threads_test.cpp LINKS cubin_test_main cubin_data cubin_device)

cubin_add_test_program(evaluate-expressions SOURCES helpers/evaluate_expressions.cpp LINKS cubin_expr)

cubin_add_test_program(run-kernels SOURCES helpers/run_kernels.cpp LINKS cubin_device)

# The rest use only what an application has: the public headers, the shared libraries and the CMake functions.
set(both_launchers cubin::launcher $<TARGET_NAME_IF_EXISTS:cubin::launcher_runtime>)

cubin_add_test_program(launcher-tests
  SOURCES unit/launcher_test.cpp
  LINKS cubin_test_main ${both_launchers} CUDA::cudart_static)
cubin_add_fatbin(test_kernels SOURCE kernels/launcher.cu ARCHITECTURES 75-virtual 90 OPTIONS -std=c++17)
cubin_embed(launcher-tests NAME test_kernels IMAGE test_kernels)

cubin_add_test_program(launch-benchmark SOURCES benchmark/launch.cpp LINKS ${both_launchers} cubin_cuda_headers)
target_compile_options(launch-benchmark PRIVATE -O2)

foreach(age new old)
  add_library(${age}_driver SHARED fake_driver/fake_driver.cpp fake_driver/unused_functions.cpp)
  cubin_configure_target(${age}_driver)
  target_include_directories(${age}_driver PRIVATE $<TARGET_PROPERTY:cubin::launcher,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${age}_driver PRIVATE cubin_cuda_headers)
  set_target_properties(${age}_driver PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${age}_driver OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF)
endforeach()
target_compile_definitions(old_driver PRIVATE CUBIN_OLD_DRIVER)
cubin_add_test_program(launcher-logic-tests
  SOURCES unit/launcher_logic_test.cpp
  LINKS cubin_test_main cubin::launcher new_driver cubin_image)

add_executable(c-api-tests c_api/c_api_test.c)
set_target_properties(c-api-tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c-api-tests PRIVATE -Wall -Wextra -pedantic $<$<BOOL:${CUBIN_WERROR}>:-Werror>)
target_link_libraries(c-api-tests PRIVATE cubin::c new_driver Threads::Threads)

# HIP's real headers are what our declarations, and the stand-in's definitions, are held against.
find_path(CUBIN_HIP_INCLUDE_DIR hip/hip_runtime_api.h PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(CUBIN_HIP_INCLUDE_DIR)
  add_library(cubin_hip_headers INTERFACE)
  target_include_directories(cubin_hip_headers SYSTEM INTERFACE ${CUBIN_HIP_INCLUDE_DIR})
  target_compile_definitions(cubin_hip_headers INTERFACE __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)
  foreach(release 5 7)
    add_library(fake_hip${release} SHARED fake_hip/fake_hip.cpp)
    cubin_configure_target(fake_hip${release})
    target_compile_definitions(fake_hip${release} PRIVATE CUBIN_ROCM_RELEASE=${release})
    target_link_libraries(fake_hip${release} PRIVATE cubin_hip_headers)
    set_target_properties(fake_hip${release} PROPERTIES
      CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endforeach()
  cubin_add_test_program(hip-tests SOURCES unit/hip_test.cpp LINKS cubin_test_main cubin_device cubin_hip_headers)
endif()

# The samples' find_package finds the targets of this build, as under FetchContent.
file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/cubin-config.cmake)
block()
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  string(APPEND CMAKE_CXX_FLAGS " -Wall -Wextra")
  set(CMAKE_COMPILE_WARNING_AS_ERROR ${CUBIN_WERROR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_subdirectory(../samples/launch samples)
endblock()

# Each test file is a CTest entry, labelled with its folder: `ctest -L embed` runs one area.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(file IN LISTS test_files)
  cmake_path(GET file PARENT_PATH area)
  string(REGEX REPLACE "/test_(.*)\\.py" "/\\1" name ${file})
  add_test(NAME ${name}
    COMMAND ${CUBIN_TEST_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${file} --build-dir=${cubin_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES
    LABELS ${area} ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR})
endforeach()
