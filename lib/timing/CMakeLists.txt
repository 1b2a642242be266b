cubin_add_module(timing SOURCES benchmark.cpp samples.cpp USES check)
