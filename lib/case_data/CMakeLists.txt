cubin_add_module(case_data SOURCES fields.cpp host_data.cpp sampled_data.cpp USES plan)
