# A script that writes OUTPUT, an options file for nvcc, from the usage requirements in OUTPUT.cmake.
cmake_minimum_required(VERSION 3.20)
include("${OUTPUT}.cmake")

# nvcc takes one level of backslashes off as it reads the file, and another as it splits an option at its commas.
function(add_option word characters_to_keep)
  string(REGEX REPLACE "[\\\\\"${characters_to_keep}]" "\\\\\\0" word "${word}")
  string(REGEX REPLACE "[\\\\\"]" "\\\\\\0" word "${word}")
  set(text "${text}\"${word}\"\n" PARENT_SCOPE)
endfunction()

# A definition or a path is one value, whatever its commas, and nvcc hands it to a shell within double quotes.
macro(add_values flag list_name)
  foreach(value IN LISTS ${list_name})
    if(NOT value STREQUAL "")
      string(REGEX REPLACE "[\\\\$`]" "\\\\\\0" value "${value}")
      add_option("${flag}${value}" ",")
    endif()
  endforeach()
endmacro()

set(text "\n")
add_values(-D COMPILE_DEFINITIONS)
list(REMOVE_ITEM INCLUDE_DIRECTORIES "" ${IMPLICIT_DIRECTORIES}) # -I/usr/include would break #include_next.
add_values(-I INCLUDE_DIRECTORIES)

list(REMOVE_DUPLICATES COMPILE_OPTIONS)
foreach(option IN LISTS COMPILE_OPTIONS)
  if(option MATCHES "^SHELL:(.*)")
    separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
  endif()
  foreach(word IN LISTS option)
    add_option("${word}" "")
  endforeach()
endforeach()

# A library can only raise the standard. nvcc's default is 17, and it may know none after 20.
set(least 17)
if(STANDARD)
  set(least ${STANDARD})
endif()
list(TRANSFORM COMPILE_FEATURES REPLACE "^cxx_std_2.$" cxx_std_20)
foreach(feature IN LISTS COMPILE_FEATURES)
  if(feature MATCHES "^(cuda|cxx)_std_([12].)$" AND CMAKE_MATCH_2 GREATER least)
    set(least ${CMAKE_MATCH_2})
    set(STANDARD ${least})
  endif()
endforeach()
if(STANDARD)
  add_option(-std=c++${STANDARD} "")
endif()
file(WRITE "${OUTPUT}" "${text}")
