cubin_add_module(names
  SOURCES names.cpp
  USES numeric)
