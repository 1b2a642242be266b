cmake_minimum_required(VERSION 3.20)
project(sample_file CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

cubin_add_ptx(file_kernels SOURCE ../../kernels/add_one.cu)

add_executable(sample_file main.cpp)
target_link_libraries(sample_file PRIVATE cubin::launcher CUDA::cudart_static)
