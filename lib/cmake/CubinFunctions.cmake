# The functions that the package gives to its users. docs/cmake.md describes them.
include_guard(GLOBAL)
cmake_policy(VERSION 3.20...3.25) # Functions keep the policies that they were defined under.

function(_cubin_check_arguments function prefix)
  if(DEFINED ${prefix}_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${function} does not know the arguments: ${${prefix}_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword IN LISTS ARGN)
    if("${${prefix}_${keyword}}" STREQUAL "")
      message(FATAL_ERROR "${function} needs ${keyword}")
    endif()
  endforeach()
endfunction()

# Under a generator with several configurations, each has its own outputs.
function(_cubin_output_directory result name)
  get_property(has_many GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}${name}")
  if(has_many)
    string(APPEND directory "/$<CONFIG>")
  endif()
  set(${result} "${directory}" PARENT_SCOPE)
endfunction()

# Makes a relative path absolute. If it is not in the source directory, the build makes it.
function(_cubin_find_input name)
  set(path "${${name}}")
  if(NOT path MATCHES "^\\$<" AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
    cmake_path(ABSOLUTE_PATH path)
  elseif(NOT path MATCHES "^\\$<")
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  set(${name} "${path}" PARENT_SCOPE)
endfunction()

function(cubin_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 embed "RAW" "FILE;IMAGE;NAME" "REQUIRE_ARCHITECTURES;REQUIRE_KERNELS")
  _cubin_check_arguments(cubin_embed embed NAME)
  if(NOT embed_NAME MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "cubin_embed: the name `${embed_NAME}` is not a C identifier")
  elseif((DEFINED embed_FILE AND DEFINED embed_IMAGE) OR (NOT DEFINED embed_FILE AND NOT DEFINED embed_IMAGE))
    message(FATAL_ERROR "cubin_embed needs either FILE or IMAGE")
  endif()

  if(DEFINED embed_IMAGE)
    get_target_property(embed_FILE ${embed_IMAGE} CUBIN_IMAGE)
    if(NOT embed_FILE)
      message(FATAL_ERROR "cubin_embed: ${embed_IMAGE} was not made by cubin_add_cubin, _fatbin or _ptx")
    endif()
    set(producer ${embed_IMAGE})
  elseif(embed_FILE MATCHES "\\$<TARGET_(OBJECTS|FILE|PROPERTY):([^>,]+)[>,]")
    set(producer ${CMAKE_MATCH_2})
  else()
    _cubin_find_input(embed_FILE)
  endif()

  list(TRANSFORM embed_REQUIRE_ARCHITECTURES PREPEND --require-arch=)
  list(TRANSFORM embed_REQUIRE_KERNELS PREPEND --require-kernel=)
  set(options ${embed_REQUIRE_ARCHITECTURES} ${embed_REQUIRE_KERNELS})
  if(embed_RAW)
    list(APPEND options --raw)
  endif()
  if(CMAKE_CROSSCOMPILING)
    list(APPEND options --target ${CMAKE_SYSTEM_PROCESSOR})
  endif()

  _cubin_output_directory(directory "/${target}.cubin.dir")
  set(object "${directory}/${embed_NAME}.o")
  add_custom_command(
    OUTPUT "${object}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${directory}"
    COMMAND cubin::tool embed "${embed_NAME}=${embed_FILE}" -o "${object}" ${options}
    DEPENDS cubin::tool "${embed_FILE}"
    COMMENT "Embedding ${embed_NAME} in ${target}"
    VERBATIM)
  # With a target of its own, the object is made even if `target` belongs to another directory.
  add_custom_target(${target}.embed.${embed_NAME} DEPENDS "${object}")
  add_dependencies(${target} ${target}.embed.${embed_NAME})
  if(DEFINED producer)
    add_dependencies(${target}.embed.${embed_NAME} ${producer})
  endif()
  if(NOT object MATCHES "\\$<")
    set_source_files_properties("${object}" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()

  # The declarations depend on the name alone. Written now, they are there for editors, and a changed kernel recompiles
  # no host code.
  set(headers "${CMAKE_CURRENT_BINARY_DIR}/${target}.cubin.dir/include")
  foreach(system IN LISTS CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES
                          CUDAToolkit_INCLUDE_DIRS)
    if(EXISTS "${system}/${embed_NAME}.h")
      message(WARNING "cubin_embed: ${embed_NAME}.h will hide the one in ${system}; choose another NAME")
      break()
    endif()
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.h.in "${headers}/${embed_NAME}.h" @ONLY)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "OBJECT_LIBRARY") # Its users get only what it compiled itself.
    target_sources(${target} INTERFACE "$<BUILD_INTERFACE:${object}>")
  else()
    target_sources(${target} PRIVATE "${object}")
  endif()
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$") # The symbols are hidden, which only a shared library's users notice.
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${headers}>")
  else()
    target_include_directories(${target} PRIVATE "${headers}")
  endif()
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/CubinImages.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CubinTests.cmake)
