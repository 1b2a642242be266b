cmake_minimum_required(VERSION 3.20)
project(sample_nvrtc CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(sample_nvrtc main.cpp)
target_link_libraries(sample_nvrtc PRIVATE cubin::compiler cubin::launcher CUDA::cudart_static)
