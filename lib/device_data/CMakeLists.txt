# The headers that generated kernels build on become one string, in the order in which they include each other.
set(prelude "")
foreach(header numeric/portable.hpp numeric/element_type.hpp numeric/rounding.hpp numeric/random.hpp numeric/poison.hpp
               numeric/tolerance.hpp numeric/double_double.hpp numeric/elementary.hpp numeric/summation.hpp
               data/element_set.hpp data/survey.hpp device_data/jobs.hpp device_data/arithmetic.cuh device_data/evaluation.cuh
               device_data/passes.cuh)
  file(READ ../${header} text)
  string(REGEX REPLACE "#pragma once|#include \"[^\n]*" "" text "${text}")
  string(APPEND prelude "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${header})
endforeach()
configure_file(prelude.cpp.in prelude.cpp @ONLY)

cubin_add_module(device_data
  SOURCES cost.cpp device_data.cpp kernels.cpp making.cpp program.cpp translator.cpp
  USES plan)
target_sources(cubin_device_data PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp)
