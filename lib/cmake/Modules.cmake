# The settings that all of the project's own C++ is compiled with.
function(cubin_configure_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    VISIBILITY_INLINES_HIDDEN ON)
  # Without contraction, generated data and expected values are the same on every processor.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra $<$<BOOL:${CUBIN_WERROR}>:-Werror> -ffp-contract=off -ffunction-sections -fdata-sections)
  target_include_directories(${target} PRIVATE ${cubin_SOURCE_DIR}/lib)
endfunction()

# cubin_add_module(<folder> SOURCES <file>... [USES <folder>...] [LINKS <target>...])
#
# Makes the static library cubin_<folder> of a folder in lib/. It may use only modules that were added before it.
function(cubin_add_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM module_SOURCES PREPEND ${folder}/)
  list(TRANSFORM module_USES PREPEND cubin_)
  foreach(used IN LISTS module_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} uses ${used}, which does not come before it")
    endif()
  endforeach()
  add_library(cubin_${folder} STATIC ${module_SOURCES})
  cubin_configure_target(cubin_${folder})
  target_link_libraries(cubin_${folder} PUBLIC ${module_USES} PRIVATE ${module_LINKS})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/include)
    target_include_directories(cubin_${folder} PUBLIC ${folder}/include)
  endif()
endfunction()
