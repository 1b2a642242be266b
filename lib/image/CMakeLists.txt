cubin_add_module(image
  SOURCES bundle.cpp code_object.cpp compiler_ir.cpp compression.cpp cubin_contents.cpp fatbin_writer.cpp host_file.cpp
          image.cpp object_file.cpp ptx_contents.cpp signature.cpp synchronization.cpp
  USES container names ptx
  LINKS cubin_llvm cubin_llvm_object cubin_lz4 cubin_zlib cubin_zstd)
set_source_files_properties(object_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
