cubin_add_module(starter
  SOURCES declaration.cpp roles.cpp starter_spec.cpp
  USES plan)
