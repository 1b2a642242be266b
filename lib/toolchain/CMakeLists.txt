cubin_add_module(toolchain
  SOURCES cuda_source.cpp database.cpp header_dependencies.cpp loading.cpp nvcc.cpp nvcc_command.cpp
          nvcc_installation.cpp nvcc_source.cpp option_files.cpp ptxas.cpp python.cpp result_cache.cpp triton_source.cpp
          workspace.cpp
  USES compiler image spec
  LINKS cubin_llvm cubin_xxhash_headers)
target_compile_definitions(cubin_toolchain PRIVATE
  CUBIN_TOOLKIT_PROGRAM_DIR="${CUDAToolkit_BIN_DIR}" CUBIN_VERSION="${PROJECT_VERSION}")
cubin_embed_scripts(toolchain shared_scripts python)
cubin_embed_scripts(toolchain triton_scripts triton)
