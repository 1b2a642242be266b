cubin_add_module(starter
  SOURCES hints.cpp roles.cpp starter_spec.cpp
  USES plan)
