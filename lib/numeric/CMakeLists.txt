cubin_add_module(numeric
  SOURCES integer.cpp layout.cpp number.cpp type_names.cpp
  USES support)
