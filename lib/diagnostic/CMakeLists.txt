cubin_add_module(diagnostic
  SOURCES suggestion.cpp
  USES support
  LINKS cubin_llvm)
