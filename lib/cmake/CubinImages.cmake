# cubin_add_cubin, cubin_add_fatbin and cubin_add_ptx, which compile device code with nvcc.

function(_cubin_find_nvcc result)
  if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER MATCHES "nvcc$")
    set(nvcc "${CMAKE_CUDA_COMPILER}")
  elseif(CUDAToolkit_NVCC_EXECUTABLE)
    set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}")
  else()
    file(GLOB wheel "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../python3*/site-packages/nvidia/cu13")
    find_program(CUBIN_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda ${wheel}
      PATH_SUFFIXES bin REQUIRED)
    set(nvcc "${CUBIN_NVCC}")
  endif()
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND nvcc -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  set(${result} "${nvcc}" PARENT_SCOPE)
endfunction()

# nvcc's flags for a list such as 80-real;90, as CUDA_ARCHITECTURES takes it.
function(_cubin_architecture_flags result kind architectures)
  set(flags "")
  if(architectures MATCHES "^(native|all|all-major)$")
    if(NOT kind STREQUAL "fatbin" AND NOT architectures STREQUAL "native")
      message(FATAL_ERROR "cubin_add_${kind} makes code for one architecture, not ${architectures}; give ARCHITECTURES")
    endif()
    set(flags -arch=${architectures})
  elseif(architectures)
    list(SORT architectures COMPARE NATURAL)
    foreach(architecture IN LISTS architectures)
      if(NOT architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
        message(FATAL_ERROR "`${architecture}` is not an architecture such as 90, 90a-real or 75-virtual")
      endif()
      set(number ${CMAKE_MATCH_1})
      set(only "${CMAKE_MATCH_2}")
      if(NOT only STREQUAL "-virtual" AND NOT kind STREQUAL "ptx")
        list(APPEND flags -gencode=arch=compute_${number},code=sm_${number})
      endif()
      # The oldest PTX runs on all the others.
      if((kind STREQUAL "fatbin" AND NOT only STREQUAL "-real") OR (kind STREQUAL "ptx" AND NOT flags))
        list(APPEND flags -gencode=arch=compute_${number},code=compute_${number})
      endif()
    endforeach()
    list(REMOVE_DUPLICATES flags)
    list(LENGTH flags count)
    if(kind STREQUAL "cubin" AND NOT count EQUAL 1)
      message(FATAL_ERROR "A cubin is for one real architecture, but those are `${architectures}`; "
                          "use cubin_add_fatbin, or give ARCHITECTURES")
    endif()
  endif()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# The device linker makes only machine code, and would drop PTX without a word.
function(_cubin_check_linkable kind architectures)
  if(kind STREQUAL "ptx")
    message(FATAL_ERROR "PTX cannot be linked, so cubin_add_ptx takes one source; use cubin_add_fatbin")
  endif()
  foreach(architecture IN LISTS architectures)
    string(REGEX REPLACE "-virtual$" "" number "${architecture}")
    if(kind STREQUAL "fatbin" AND NOT number IN_LIST architectures AND NOT "${number}-real" IN_LIST architectures)
      message(FATAL_ERROR "Linked SOURCES keep no PTX, so there would be no code for ${architecture}; "
                          "give ARCHITECTURES with ${number} in its place")
    endif()
  endforeach()
endfunction()

# A generator expression may give any number of values. In a plain one, nvcc would take a comma to separate two.
function(_cubin_append_flag list_name flag value)
  if(value MATCHES "\\$<")
    set(text "$<$<NOT:$<STREQUAL:${value},>>:${flag}$<JOIN:${value},$<SEMICOLON>${flag}>>")
  else()
    string(REPLACE "," "\\," text "${flag}${value}")
  endif()
  set(${list_name} ${${list_name}} "${text}" PARENT_SCOPE)
endfunction()

# CMAKE_CUDA_FLAGS, and its variant for the configuration that is being built.
function(_cubin_configuration_flags result)
  get_property(has_many GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(configurations ${CMAKE_BUILD_TYPE})
  if(has_many)
    set(configurations ${CMAKE_CONFIGURATION_TYPES})
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS}")
  foreach(configuration IN LISTS configurations)
    string(TOUPPER "${configuration}" suffix)
    separate_arguments(own_flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS_${suffix}}")
    list(TRANSFORM own_flags REPLACE ">" "$<ANGLE-R>")
    list(TRANSFORM own_flags REPLACE "^.+$" "$<$<CONFIG:${configuration}>:\\0>")
    list(APPEND flags ${own_flags})
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Adds the rule for `options_file`, which gives nvcc the usage requirements of the libraries that follow.
#
# They are known only once the build is generated, and may depend on the language, which a custom command does not have.
# file(GENERATE) evaluates them once for each language, and a script then quotes them for nvcc.
function(_cubin_add_usage_options target options_file)
  add_library(${target}.usage INTERFACE)
  target_link_libraries(${target}.usage INTERFACE ${ARGN})
  set(language CUDA)
  if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    set(language NONE) # It gets what applies to every language, and no flags that are meant for the host's compiler.
    enable_language(NONE)
  endif()
  set(usage "set(STANDARD ${CMAKE_CUDA_STANDARD})\n")
  string(APPEND usage "set(IMPLICIT_DIRECTORIES [==[${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}]==])\n")
  foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    string(APPEND usage "set(${property} [==[$<TARGET_PROPERTY:${target}.usage,INTERFACE_${property}>]==])\n")
  endforeach()
  file(GENERATE OUTPUT "${options_file}.cmake" CONTENT "${usage}" CONDITION $<COMPILE_LANGUAGE:${language}>
       TARGET ${target}.usage)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteNvccOptions.cmake")
  add_custom_command(
    OUTPUT "${options_file}"
    COMMAND ${CMAKE_COMMAND} "-DOUTPUT=${options_file}" -P "${script}"
    DEPENDS "${options_file}.cmake" "${script}"
    COMMENT "Collecting the usage requirements of ${target}"
    VERBATIM)
endfunction()

# Adds the rule that compiles a source. COMMAND is nvcc with its flags.
function(_cubin_compile target source output)
  cmake_parse_arguments(PARSE_ARGV 3 rule "" "" "COMMAND;DEPENDS")
  if(NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER) # CMake reads the environment only for an enabled language.
    set(CMAKE_CUDA_COMPILER_LAUNCHER "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}")
  endif()
  list(PREPEND rule_COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER})
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET output PARENT_PATH directory)
  cmake_path(GET output FILENAME name)
  # nvcc does not escape spaces in a depfile's target, so that is named from the build directory.
  cmake_path(RELATIVE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE rule_target)
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake adds each depfile to the earlier ones, so a header that is gone would keep the image out of date for ever.
    set(forget_headers COMMAND ${CMAKE_COMMAND} -E rm -f CMakeFiles/${target}.dir/compiler_depend.internal)
  endif()
  add_custom_command(
    OUTPUT "${output}"
    ${forget_headers}
    COMMAND ${CMAKE_COMMAND} -E make_directory "${directory}"
    COMMAND "${rule_COMMAND}" -x cu "${source}" -o "${output}" -MD -MF "${output}.d" -MT "${rule_target}"
    DEPENDS "${source}" ${rule_DEPENDS}
    DEPFILE "${output}.d"
    COMMENT "Compiling ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# Adds the rules that compile each of SOURCES as relocatable code, and link them. COMMAND is nvcc with its flags.
function(_cubin_compile_and_link kind target output)
  cmake_parse_arguments(PARSE_ARGV 3 rule "" "" "COMMAND;DEPENDS;SOURCES")
  cmake_path(GET output PARENT_PATH directory)
  set(parts "")
  foreach(source IN LISTS rule_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM stem)
    string(MAKE_C_IDENTIFIER "${stem}" stem)
    string(MD5 hash "${source}") # Sources in different folders may have the same name.
    string(SUBSTRING ${hash} 0 8 hash)
    set(part "${directory}/${target}.parts/${stem}.${hash}.fatbin")
    if(NOT part IN_LIST parts)
      _cubin_compile(${target} "${source}" "${part}" COMMAND ${rule_COMMAND} -fatbin -rdc=true DEPENDS ${rule_DEPENDS})
      list(APPEND parts "${part}")
    endif()
  endforeach()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${rule_COMMAND}" -dlink -${kind} ${parts} -o "${output}"
    DEPENDS ${parts}
    COMMENT "Linking ${target}.${kind}"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(_cubin_add_image kind target)
  cmake_parse_arguments(PARSE_ARGV 2 image "" "SOURCE"
    "ARCHITECTURES;DEFINITIONS;DEPENDS;INCLUDE_DIRECTORIES;LINK_LIBRARIES;OPTIONS;SOURCES")
  list(APPEND image_SOURCES ${image_SOURCE})
  _cubin_check_arguments(cubin_add_${kind} image SOURCES)
  list(LENGTH image_SOURCES source_count)
  if(NOT DEFINED image_ARCHITECTURES)
    set(image_ARCHITECTURES "$ENV{CUDAARCHS}")
    if(DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(image_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
    endif()
  endif()
  if(source_count GREATER 1)
    _cubin_check_linkable(${kind} "${image_ARCHITECTURES}")
  endif()
  _cubin_output_directory(directory "")
  set(output "${directory}/${target}.${kind}")

  _cubin_find_nvcc(command)
  _cubin_architecture_flags(architecture_flags ${kind} "${image_ARCHITECTURES}")
  _cubin_configuration_flags(configuration_flags)
  list(APPEND command -forward-unknown-to-host-compiler ${architecture_flags} ${configuration_flags})
  foreach(definition IN LISTS image_DEFINITIONS)
    _cubin_append_flag(command -D "${definition}")
  endforeach()
  foreach(include IN LISTS image_INCLUDE_DIRECTORIES)
    if(NOT include MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH include)
    endif()
    _cubin_append_flag(command -I "${include}")
  endforeach()
  if(DEFINED image_LINK_LIBRARIES)
    _cubin_add_usage_options(${target} "${output}.options" ${image_LINK_LIBRARIES})
    list(APPEND command --options-file "${output}.options")
    list(APPEND image_DEPENDS "${output}.options")
  elseif(CMAKE_CUDA_STANDARD)
    list(APPEND command -std=c++${CMAKE_CUDA_STANDARD})
  endif()
  list(APPEND command ${image_OPTIONS})

  if(source_count EQUAL 1)
    _cubin_compile(${target} "${image_SOURCES}" "${output}" COMMAND ${command} -${kind} DEPENDS ${image_DEPENDS})
  else()
    _cubin_compile_and_link(${kind} ${target} "${output}"
      SOURCES ${image_SOURCES} COMMAND ${command} DEPENDS ${image_DEPENDS})
  endif()
  add_custom_target(${target} ALL DEPENDS "${output}")
  set_target_properties(${target} PROPERTIES CUBIN_IMAGE "${output}")
endfunction()

function(cubin_add_cubin target)
  _cubin_add_image(cubin ${target} ${ARGN})
endfunction()

function(cubin_add_fatbin target)
  _cubin_add_image(fatbin ${target} ${ARGN})
endfunction()

function(cubin_add_ptx target)
  _cubin_add_image(ptx ${target} ${ARGN})
endfunction()
