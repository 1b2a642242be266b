cubin_add_module(timing SOURCES benchmark.cpp USES check)
