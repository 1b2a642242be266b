cubin_add_module(toolchain
  SOURCES cuda_source.cpp database.cpp header_dependencies.cpp nvcc.cpp nvcc_command.cpp nvcc_installation.cpp
          nvcc_source.cpp option_files.cpp result_cache.cpp triton_source.cpp workspace.cpp
  USES compiler spec
  LINKS cubin_llvm cubin_xxhash_headers)
target_compile_definitions(cubin_toolchain PRIVATE
  CUBIN_TOOLKIT_PROGRAM_DIR="${CUDAToolkit_BIN_DIR}" CUBIN_VERSION="${PROJECT_VERSION}")

# The Python that drives Triton travels in the program.
set(script_directory ${CMAKE_CURRENT_SOURCE_DIR}/triton)
file(GLOB_RECURSE script_names CONFIGURE_DEPENDS RELATIVE ${script_directory} ${script_directory}/*.py)
set(scripts "")
foreach(name IN LISTS script_names)
  file(READ ${script_directory}/${name} text)
  string(APPEND scripts "Script{\"${name}\", R\"script(${text})script\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script_directory}/${name})
endforeach()
configure_file(triton_scripts.cpp.in triton_scripts.cpp @ONLY)
target_sources(cubin_toolchain PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/triton_scripts.cpp)
