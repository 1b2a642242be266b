cubin_add_module(data
  SOURCES array_file.cpp compare.cpp fields.cpp fill.cpp generate.cpp hoisted_expression.cpp let_values.cpp multiply.cpp
          npy.cpp npz.cpp pattern.cpp relocation.cpp rows.cpp safetensors.cpp source.cpp
  USES expr json zip
  VECTORIZED compare.cpp generate.cpp multiply.cpp)
