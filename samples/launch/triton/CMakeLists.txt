cmake_minimum_required(VERSION 3.20)
project(sample_triton CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(sample_triton main.cpp)
target_link_libraries(sample_triton PRIVATE cubin::launcher CUDA::cudart_static)
