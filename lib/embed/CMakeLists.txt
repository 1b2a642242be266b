cubin_add_module(embed
  SOURCES bin2c_writer.cpp blob.cpp elf_object.cpp literals.cpp merge_symbols.cpp object_writer.cpp placement.cpp
          source_writer.cpp target.cpp
  USES image
  LINKS cubin_llvm)
target_compile_definitions(cubin_embed PRIVATE CUBIN_HOST_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
