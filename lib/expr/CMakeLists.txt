cubin_add_module(expr
  SOURCES batch_evaluator.cpp binder.cpp dimensions.cpp evaluator.cpp factoring.cpp failures.cpp formula.cpp hoisting.cpp
          interval.cpp lexer.cpp parser.cpp probe.cpp rounding_bound.cpp typing.cpp walker.cpp
  USES diagnostic numeric
  VECTORIZED batch_evaluator.cpp)
