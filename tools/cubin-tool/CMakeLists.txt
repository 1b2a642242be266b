add_executable(cubin-tool
  arguments.cpp audit_command.cpp bench_command.cpp bin2c_command.cpp capture_command.cpp check_command.cpp
  compile_command.cpp devices_command.cpp embed_command.cpp embed_requirements.cpp extract_command.cpp
  image_filter.cpp init_command.cpp inspect_command.cpp jobs.cpp main.cpp messages.cpp objcopy_command.cpp
  pack_command.cpp parallelism.cpp run_command.cpp suite.cpp suite_reports.cpp)
add_executable(cubin::tool ALIAS cubin-tool)
cubin_configure_target(cubin-tool)
target_compile_definitions(cubin-tool PRIVATE CUBIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(cubin-tool
  PRIVATE cubin_audit cubin_capture cubin_embed cubin_report cubin_runner cubin_starter cubin_worker
          cubin_llvm CLI11::CLI11)

# With only the C library left to load, it starts in a millisecond or two and can be copied to another machine.
target_link_options(cubin-tool PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(cubin-tool PROPERTIES EXPORT_NAME tool RUNTIME_OUTPUT_DIRECTORY ${cubin_BINARY_DIR}/bin)
