# Everything that the tool links is static or header-only, so that the binary runs on a machine that has none of it.
# Of CUDA only the headers are used: the driver, NVRTC and HIP are loaded at run time.

find_package(CUDAToolkit 12.4 REQUIRED)
find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(LLVM CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

if(LLVM_VERSION_MAJOR LESS 14)
  message(FATAL_ERROR "LLVM 14 or later is needed, but ${LLVM_DIR} is ${LLVM_PACKAGE_VERSION}")
endif()

add_library(cubin_cuda_headers INTERFACE)
target_include_directories(cubin_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

add_library(cubin_llvm_headers INTERFACE)
target_include_directories(cubin_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})

add_library(cubin_llvm INTERFACE)
target_link_libraries(cubin_llvm INTERFACE cubin_llvm_headers LLVMBinaryFormat LLVMDemangle LLVMSupport)

# Only libObject's readers of ELF files and archives are linked. The whole library would bring LLVM's IR with it, and
# the static constructors of its options. These parts refer to the rest only from functions that --gc-sections drops.
set(parts Archive.cpp.o Binary.cpp.o ELF.cpp.o Error.cpp.o)
add_custom_command(OUTPUT ${parts} COMMAND ${CMAKE_AR} x $<TARGET_FILE:LLVMObject> ${parts} DEPENDS LLVMObject)
add_library(cubin_llvm_object STATIC ${parts})
set_target_properties(cubin_llvm_object PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(cubin_llvm_object INTERFACE cubin_llvm)
target_link_options(cubin_llvm_object INTERFACE LINKER:--gc-sections)

# LLVMSupport refers to terminfo, for colours that the tool never asks it for.
find_library(CUBIN_TERMINFO_LIBRARY libtinfo.a)
if(TARGET Terminfo::terminfo AND CUBIN_TERMINFO_LIBRARY)
  set_target_properties(Terminfo::terminfo PROPERTIES IMPORTED_LOCATION ${CUBIN_TERMINFO_LIBRARY})
endif()

foreach(name lz4 zlib zstd)
  string(REPLACE zlib z stem ${name})
  string(TOUPPER ${name} upper)
  find_path(CUBIN_${upper}_INCLUDE_DIR ${name}.h REQUIRED)
  find_library(CUBIN_${upper}_LIBRARY NAMES lib${stem}.a ${stem} REQUIRED)
  add_library(cubin_${name} INTERFACE)
  target_include_directories(cubin_${name} SYSTEM INTERFACE ${CUBIN_${upper}_INCLUDE_DIR})
  target_link_libraries(cubin_${name} INTERFACE ${CUBIN_${upper}_LIBRARY})
endforeach()

find_path(CUBIN_MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
find_library(CUBIN_MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)
add_library(cubin_minizip INTERFACE)
target_include_directories(cubin_minizip SYSTEM INTERFACE ${CUBIN_MINIZIP_INCLUDE_DIR})
target_link_libraries(cubin_minizip INTERFACE ${CUBIN_MINIZIP_LIBRARY} cubin_zlib)

find_path(CUBIN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(cubin_xxhash_headers INTERFACE)
target_include_directories(cubin_xxhash_headers SYSTEM INTERFACE ${CUBIN_XXHASH_INCLUDE_DIR})
