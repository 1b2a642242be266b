cmake_minimum_required(VERSION 3.20)
project(sample_pytorch CXX)

find_package(cubin CONFIG REQUIRED)

# Static, and without the CUDA runtime or PyTorch's headers: the result is one file that works with any PyTorch.
add_library(sample_pytorch MODULE add_one.cpp)
set_target_properties(sample_pytorch PROPERTIES CXX_VISIBILITY_PRESET hidden) # It exports only add_one.
cubin_add_fatbin(pytorch_kernels SOURCE ../../kernels/add_one.cu)
cubin_embed(sample_pytorch NAME kernels IMAGE pytorch_kernels)
target_link_libraries(sample_pytorch PRIVATE cubin::launcher_static)
