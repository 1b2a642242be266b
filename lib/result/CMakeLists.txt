cubin_add_module(result SOURCES result.cpp USES support)
