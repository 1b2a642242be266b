cmake_minimum_required(VERSION 3.20)
project(sample_c C)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(sample_c main.c)
set_target_properties(sample_c PROPERTIES C_STANDARD 99)
target_link_libraries(sample_c PRIVATE cubin::c CUDA::cudart_static)
