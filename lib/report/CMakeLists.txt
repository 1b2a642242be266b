cubin_add_module(report
  SOURCES baseline.cpp best.cpp console_reporter.cpp inventory.cpp json_reporter.cpp junit_reporter.cpp table.cpp
          terminal.cpp timing_table.cpp
  USES image result spec
  LINKS cubin_llvm)
