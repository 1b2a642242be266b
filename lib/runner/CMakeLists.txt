cubin_add_module(runner SOURCES case_runner.cpp USES timing worker)
