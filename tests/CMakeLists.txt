# Builds the programs and images that the tests need. pytest runs all tests, the C++ ones included.

find_package(doctest CONFIG REQUIRED)
find_path(CUBIN_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_program(CUBIN_TEST_PYTHON python3 REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # The build directory can be copied to a machine with a GPU.

function(cubin_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LINKS")
  add_executable(${name} ${program_SOURCES})
  cubin_configure_target(${name})
  target_compile_options(${name} PRIVATE -O0) # They compile in half the time, and the work is in the libraries.
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE ${program_LINKS})
endfunction()

add_library(cubin_test_main OBJECT unit/main.cpp)
cubin_configure_target(cubin_test_main)
target_compile_options(cubin_test_main PRIVATE -O0)
target_link_libraries(cubin_test_main PUBLIC doctest::doctest)

cubin_add_test_program(unit-tests
  SOURCES unit/image_test.cpp unit/numeric_test.cpp unit/runner_test.cpp
  LINKS cubin_test_main cubin_runner cubin_cuda_headers)
target_include_directories(unit-tests SYSTEM PRIVATE ${CUBIN_RANDOM123_INCLUDE_DIR})

cubin_add_test_program(evaluate-expressions SOURCES helpers/evaluate_expressions.cpp LINKS cubin_expr)

cubin_add_test_program(run-kernels SOURCES helpers/run_kernels.cpp LINKS cubin_device)

# These two use only what an application has: the public header, the shared library, and an embedded image.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/add_one)
add_custom_command(
  OUTPUT ${embedded}.o ${embedded}.h
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=sm_75 ${cubin_SOURCE_DIR}/samples/kernels/add_one.cu
          -o ${embedded}.fatbin
  COMMAND cubin::tool embed ${embedded}.fatbin -o ${embedded}.o --declarations ${embedded}.h
  DEPENDS cubin::tool ${cubin_SOURCE_DIR}/samples/kernels/add_one.cu
  VERBATIM)
cubin_add_test_program(embed-sample
  SOURCES ../samples/embed/main.cpp ${embedded}.o ${embedded}.h
  LINKS cubin::launcher CUDA::cudart_static)
cubin_add_test_program(launcher-tests
  SOURCES unit/launcher_test.cpp
  LINKS cubin_test_main cubin::launcher CUDA::cudart_static)

add_test(NAME all
  COMMAND ${CUBIN_TEST_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR} --build-dir=${cubin_BINARY_DIR})
