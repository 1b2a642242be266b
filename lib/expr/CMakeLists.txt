cubin_add_module(expr
  SOURCES binder.cpp evaluator.cpp failures.cpp formula.cpp lexer.cpp parser.cpp probe.cpp rounding_bound.cpp typing.cpp walker.cpp
  USES diagnostic numeric
  OPTIONS -ftree-vectorize -funroll-loops -fno-math-errno) # For the interpreter's loops over lanes.
