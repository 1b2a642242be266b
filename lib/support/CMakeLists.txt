cubin_add_module(support
  SOURCES bytes.cpp depfile.cpp descriptor.cpp format.cpp glob.cpp input_file.cpp interruption.cpp isolation.cpp
          machine.cpp nvidia_wheels.cpp output_file.cpp parallel.cpp shared_library.cpp shared_memo.cpp vectorized.cpp
  LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(cubin_support PUBLIC fmt::fmt-header-only)
