cubin_add_module(worker
  SOURCES kernel_output.cpp supervisor.cpp worker.cpp
  USES result
  LINKS nlohmann_json::nlohmann_json)
