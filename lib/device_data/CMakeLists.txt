# The headers that generated kernels include are built into the program, and given to NVRTC by name.
set(headers "")
foreach(name numeric/double_double.hpp numeric/element_type.hpp numeric/elementary.hpp numeric/poison.hpp
             numeric/field.hpp numeric/ordering.hpp numeric/permutation.hpp
             numeric/portable.hpp numeric/random.hpp numeric/rounding.hpp numeric/summation.hpp numeric/tolerance.hpp
             expr/int64_arithmetic.hpp expr/matrix_product.hpp expr/operators.hpp
             data/element_set.hpp data/error_map.hpp data/comparison.hpp
             device_data/evaluation.cuh device_data/jobs.hpp device_data/passes.cuh device_data/product.cuh)
  file(READ ../${name} text)
  string(APPEND headers "{\"${name}\", R\"header(${text})header\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../${name})
endforeach()
configure_file(kernel_headers.cpp.in kernel_headers.cpp @ONLY)

cubin_add_module(device_data
  SOURCES cost.cpp device_data.cpp fields.cpp filler.cpp kernels.cpp program.cpp row_sorter.cpp translator.cpp
  USES case_data)
target_sources(cubin_device_data PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.cpp)
