cmake_minimum_required(VERSION 3.20)
project(sample_header CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

cubin_add_fatbin(header_kernels SOURCE ../../kernels/add_one.cu)
get_target_property(image header_kernels CUBIN_IMAGE)
add_custom_command(
  OUTPUT kernels.h
  COMMAND cubin::tool embed kernels=${image} -o kernels.h
  DEPENDS header_kernels ${image}
  VERBATIM)

add_executable(sample_header main.cpp kernels.h)
target_include_directories(sample_header PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# This one is on the runtime API, where the toolkit has what that needs. The source is the same.
target_link_libraries(sample_header PRIVATE
  $<IF:$<TARGET_EXISTS:cubin::launcher_runtime>,cubin::launcher_runtime,cubin::launcher> CUDA::cudart_static)
