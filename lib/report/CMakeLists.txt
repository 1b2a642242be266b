cubin_add_module(report
  SOURCES baseline.cpp console_reporter.cpp inventory_json.cpp inventory_text.cpp json_reporter.cpp json_text.cpp
          junit_reporter.cpp progress.cpp table.cpp terminal.cpp timing_table.cpp
  USES runner
  LINKS cubin_llvm nlohmann_json::nlohmann_json)
