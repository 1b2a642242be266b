cubin_add_module(data
  SOURCES array_file.cpp compare.cpp fill.cpp npy.cpp pattern.cpp rows.cpp safetensors.cpp source.cpp
  USES expr json)
