# Assembles the package in build/lib/python, where it can be imported. One extension serves every CPython from 3.10 on.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${cubin_BINARY_DIR}/lib/python/cubin_tool)

add_library(cubin_python MODULE
  native/arguments.cpp native/arrays.cpp native/extension.cpp native/launch.cpp native/python.cpp native/readers.cpp
  native/streams.cpp)
cubin_configure_target(cubin_python)
target_compile_definitions(cubin_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(cubin_python PRIVATE ${cubin_BINARY_DIR}/include)
target_link_libraries(cubin_python PRIVATE cubin_compiler cubin_cuda_headers cubin_launcher Python::Module)
# Its C++ library stays private, so it never meets the one that a framework has loaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(cubin_python PRIVATE -static-libstdc++ LINKER:--gc-sections LINKER:--version-script=${exports})
set_target_properties(cubin_python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY $<1:${package}> LINK_DEPENDS ${exports} OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cubin_tool
  cubin_tool/*.py cubin_tool/*.pyi cubin_tool/py.typed)
foreach(name IN LISTS files)
  configure_file(cubin_tool/${name} ${package}/${name} COPYONLY)
endforeach()

# Only `cmake --install --component python` installs it. In a wheel, the prefix is the environment's own.
set(destination cubin_tool)
if(SKBUILD)
  set(destination ${SKBUILD_PLATLIB_DIR}/cubin_tool)
endif()
list(TRANSFORM files PREPEND cubin_tool/)
install(FILES ${files} DESTINATION ${destination} COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS cubin_python LIBRARY DESTINATION ${destination} COMPONENT python EXCLUDE_FROM_ALL)
