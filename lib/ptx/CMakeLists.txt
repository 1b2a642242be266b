cubin_add_module(ptx
  SOURCES body.cpp body_summary.cpp constants.cpp declarations.cpp lexer.cpp operands.cpp parser.cpp syntax.cpp
  USES support)
