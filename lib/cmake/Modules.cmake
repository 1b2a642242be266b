# The settings that all of the project's own C++ is compiled with.
function(cubin_configure_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ${CUBIN_UNITY_BUILD}
    UNITY_BUILD_BATCH_SIZE 24
    VISIBILITY_INLINES_HIDDEN ON)
  # Without contraction, generated data and expected values are the same on every processor.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra $<$<BOOL:${CUBIN_WERROR}>:-Werror> -ffp-contract=off -fopenmp-simd
    -ffunction-sections -fdata-sections)
  target_compile_definitions(${target} PRIVATE CUBIN_BUILDING)
  target_include_directories(${target} PRIVATE ${cubin_SOURCE_DIR}/lib)
endfunction()

# Compiles the header once, for all modules that have no options of their own.
function(cubin_add_precompiled_header header)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(cubin_precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
  cubin_configure_target(cubin_precompiled)
  target_link_libraries(cubin_precompiled PRIVATE fmt::fmt-header-only)
  target_precompile_headers(cubin_precompiled PRIVATE ${header})
endfunction()

# cubin_add_module(<folder> SOURCES <file>... [USES <folder>...] [LINKS <target>...] [OPTIONS <flag>...]
#                  [VECTORIZED <file>...])
#
# Makes the static library cubin_<folder> of the current folder. It may use only modules that were added before it.
# The VECTORIZED sources have loops that the compiler should vectorise, which it does only if it may ignore errno and
# floating-point exceptions. No result changes.
function(cubin_add_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;USES;LINKS;OPTIONS;VECTORIZED")
  list(TRANSFORM module_USES PREPEND cubin_)
  foreach(used IN LISTS module_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} uses ${used}, which does not come before it")
    endif()
  endforeach()
  add_library(cubin_${folder} STATIC ${module_SOURCES})
  cubin_configure_target(cubin_${folder})
  target_link_libraries(cubin_${folder} PUBLIC ${module_USES} PRIVATE ${module_LINKS})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(cubin_${folder} PUBLIC include)
  endif()
  set_source_files_properties(${module_VECTORIZED} PROPERTIES
    COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
  if(module_OPTIONS)
    target_compile_options(cubin_${folder} PRIVATE ${module_OPTIONS})
  else()
    target_precompile_headers(cubin_${folder} REUSE_FROM cubin_precompiled)
  endif()
endfunction()

# Puts the Python files under `directory` into the module, whose C++ function `function` then returns them.
function(cubin_embed_scripts folder function directory)
  set(directory ${CMAKE_CURRENT_SOURCE_DIR}/${directory})
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${directory} ${directory}/*.py)
  set(scripts "")
  foreach(name IN LISTS names)
    file(READ ${directory}/${name} text)
    string(APPEND scripts "Script{\"${name}\", R\"script(${text})script\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${directory}/${name})
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scripts.cpp.in ${function}.cpp @ONLY)
  target_sources(cubin_${folder} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()

# Makes the object `output` from a module's objects, with all their symbols hidden.
function(cubin_hide_symbols folder output)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/HideSymbols.cmake)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DCXX=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}"
            "-DOBJECTS=$<TARGET_OBJECTS:cubin_${folder}>" -DOUTPUT=${output} -P ${script}
    DEPENDS cubin_${folder} $<TARGET_OBJECTS:cubin_${folder}> ${script}
    VERBATIM)
endfunction()

# cubin_add_public_library(<name> MODULES <folder>... [SHARED_SOURCES <file>...] [C_EXPORTS <version script>])
#
# Makes cubin::<name> and cubin::<name>_static from the objects of those modules. The shared one exports only what its
# public header marks, and the static one nothing. A library with C_EXPORTS asks for no C++ of its users.
function(cubin_add_public_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "C_EXPORTS" "MODULES;SHARED_SOURCES")
  list(TRANSFORM library_MODULES REPLACE ".+" "$<TARGET_OBJECTS:cubin_\\0>" OUTPUT_VARIABLE objects)
  add_library(cubin_${name}_shared SHARED ${objects} ${library_SHARED_SOURCES})
  add_library(cubin_${name}_static STATIC)
  foreach(folder IN LISTS library_MODULES)
    set(hidden ${CMAKE_CURRENT_BINARY_DIR}/${name}-${folder}-$<CONFIG>.o)
    cubin_hide_symbols(${folder} ${hidden})
    target_sources(cubin_${name}_static PRIVATE ${hidden})
  endforeach()
  add_library(cubin::${name} ALIAS cubin_${name}_shared)
  add_library(cubin::${name}_static ALIAS cubin_${name}_static)

  foreach(target cubin_${name}_shared cubin_${name}_static)
    cubin_configure_target(${target})
    if(NOT library_C_EXPORTS)
      target_compile_features(${target} INTERFACE cxx_std_17)
    endif()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${cubin_BINARY_DIR}/include>)
    target_link_libraries(${target} PRIVATE pthread ${CMAKE_DL_LIBS}) # Not a target that users would have to find.
    foreach(folder IN LISTS library_MODULES)
      if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/include)
        target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}/include>)
      endif()
    endforeach()
    set_target_properties(${target} PROPERTIES
      ARCHIVE_OUTPUT_DIRECTORY ${cubin_BINARY_DIR}/lib
      LIBRARY_OUTPUT_DIRECTORY ${cubin_BINARY_DIR}/lib
      LINKER_LANGUAGE CXX
      OUTPUT_NAME cubin_${name})
    set_property(GLOBAL APPEND PROPERTY CUBIN_PUBLIC_LIBRARIES ${target})
  endforeach()

  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  if(library_C_EXPORTS)
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${library_C_EXPORTS})
    target_link_libraries(cubin_${name}_static PRIVATE stdc++ m)
  endif()
  target_link_options(cubin_${name}_shared PRIVATE LINKER:--gc-sections LINKER:--version-script=${exports})
  target_link_options(cubin_${name}_shared PRIVATE $<$<BOOL:${CUBIN_PORTABLE}>:-static-libstdc++>)
  set_target_properties(cubin_${name}_shared PROPERTIES
    BUILD_RPATH_USE_ORIGIN ON EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports} SOVERSION 1)
  set_target_properties(cubin_${name}_static PROPERTIES EXPORT_NAME ${name}_static)
endfunction()
