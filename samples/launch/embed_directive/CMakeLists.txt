cmake_minimum_required(VERSION 3.20)
project(sample_embed_directive CXX)

find_package(cubin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

cubin_add_fatbin(directive_kernels SOURCE ../../kernels/add_one.cu)
get_target_property(image directive_kernels CUBIN_IMAGE)

add_executable(sample_embed_directive main.cpp)
add_dependencies(sample_embed_directive directive_kernels)
target_compile_definitions(sample_embed_directive PRIVATE KERNELS_PATH="${image}")
target_compile_options(sample_embed_directive PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>)
target_link_libraries(sample_embed_directive PRIVATE cubin::launcher CUDA::cudart_static)
