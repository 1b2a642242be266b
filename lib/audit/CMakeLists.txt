cubin_add_module(audit
  SOURCES baseline.cpp gates.cpp inputs.cpp inventory.cpp json_report.cpp measure.cpp required_kernels.cpp summary.cpp
          text_report.cpp
  USES diagnostic image json report zip
  LINKS cubin_llvm_headers cubin_xxhash_headers)
