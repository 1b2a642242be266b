# What the tool needs beyond the libraries. All of it is static or header-only, so that the binary runs on a machine that
# has none of it.

if(PROJECT_IS_TOP_LEVEL)
  set(need REQUIRED)
else()
  set(need "") # A project that wants only the libraries may have none of these.
endif()

find_package(CLI11 2.1 CONFIG QUIET ${need})
find_package(LLVM CONFIG QUIET ${need})
find_package(nlohmann_json 3.11 CONFIG QUIET ${need})
set(wanted CLI11_FOUND LLVM_FOUND nlohmann_json_FOUND)

set(names lz4 minizip zlib zstd)
set(headers lz4.h minizip/unzip.h zlib.h zstd.h)
set(stems lz4 minizip z zstd)
foreach(name header stem IN ZIP_LISTS names headers stems)
  string(TOUPPER ${name} upper)
  find_path(CUBIN_${upper}_INCLUDE_DIR ${header} ${need})
  find_library(CUBIN_${upper}_LIBRARY NAMES lib${stem}.a ${stem} ${need})
  list(APPEND wanted CUBIN_${upper}_INCLUDE_DIR CUBIN_${upper}_LIBRARY)
endforeach()

foreach(variable IN LISTS wanted)
  if(NOT ${variable})
    message(STATUS "cubin-tool and its CMake functions are left out, since ${variable} is ${${variable}}")
    set(CUBIN_BUILD_TOOL OFF)
    return()
  endif()
endforeach()

if(LLVM_VERSION_MAJOR LESS 14)
  message(FATAL_ERROR "LLVM 14 or later is needed, but ${LLVM_DIR} is ${LLVM_PACKAGE_VERSION}")
endif()

foreach(name IN LISTS names)
  string(TOUPPER ${name} upper)
  add_library(cubin_${name} INTERFACE)
  target_include_directories(cubin_${name} SYSTEM INTERFACE ${CUBIN_${upper}_INCLUDE_DIR})
  target_link_libraries(cubin_${name} INTERFACE ${CUBIN_${upper}_LIBRARY})
endforeach()
target_link_libraries(cubin_minizip INTERFACE cubin_zlib)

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

# It also names the shared zlib and zstd, which the linker would prefer to ours.
if(PROJECT_IS_TOP_LEVEL)
  get_target_property(links LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM links REPLACE "^ZLIB::.*" cubin_zlib)
  list(TRANSFORM links REPLACE "^zstd::.*" cubin_zstd)
  set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
endif()
