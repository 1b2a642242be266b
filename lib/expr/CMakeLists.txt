cubin_add_module(expr
  SOURCES batch_evaluator.cpp binder.cpp evaluator.cpp formula.cpp lexer.cpp operations.cpp parser.cpp
  USES diagnostic numeric
  # Only the pragma, and no OpenMP runtime. A loop that it cannot vectorise is no fault.
  OPTIONS -fopenmp-simd -funroll-loops $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
