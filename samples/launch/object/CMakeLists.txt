cmake_minimum_required(VERSION 3.20)
project(sample_object CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(sample_object main.cpp)
cubin_add_fatbin(object_kernels SOURCE ../../kernels/add_one.cu)
cubin_embed(sample_object NAME kernels IMAGE object_kernels REQUIRE_KERNELS add_one)
target_link_libraries(sample_object PRIVATE cubin::launcher CUDA::cudart_static)
