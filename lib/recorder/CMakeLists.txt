cubin_add_module(recorder
  SOURCES callbacks.cpp cupti.cpp driver.cpp graphs.cpp images.cpp kernels.cpp launches.cpp memory_map.cpp recorder.cpp
          recording.cpp snapshot.cpp textures.cpp
  USES image record
  LINKS cubin_cuda_headers)

# It is loaded into other people's programs, so it brings its own C++ library, and shows them one symbol.
add_library(cubin_recorder_library MODULE $<TARGET_OBJECTS:cubin_recorder>)
target_link_libraries(cubin_recorder_library PRIVATE cubin_recorder)
target_link_options(cubin_recorder_library PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize) # clang leaves a sanitizer's runtime to the program.
  target_link_options(cubin_recorder_library PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(cubin_recorder_library PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${cubin_BINARY_DIR}/lib/cubin-tool LINKER_LANGUAGE CXX OUTPUT_NAME recorder PREFIX "")
