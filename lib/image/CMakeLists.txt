cubin_add_module(image
  SOURCES bundle.cpp code_object.cpp compression.cpp cubin_contents.cpp demangled_size.cpp host_file.cpp image.cpp
          kernel_search.cpp nv_info.cpp ptx_contents.cpp signature.cpp
  USES container numeric ptx
  LINKS cubin_llvm cubin_lz4 cubin_zlib cubin_zstd)
