cubin_add_module(data
  SOURCES array_file.cpp compare.cpp fill.cpp let_values.cpp npy.cpp pattern.cpp rows.cpp safetensors.cpp source.cpp
  USES expr json)
