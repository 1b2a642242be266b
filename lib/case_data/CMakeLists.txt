cubin_add_module(case_data SOURCES host_data.cpp sampled_data.cpp USES plan)
