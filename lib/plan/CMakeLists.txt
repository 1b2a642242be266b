cubin_add_module(plan
  SOURCES addresses.cpp arguments.cpp buffers.cpp comparisons.cpp cpp_type.cpp data_files.cpp launch_config.cpp
          launches.cpp lets.cpp loaded_module.cpp loops.cpp module.cpp module_cache.cpp named_files.cpp packing.cpp
          parts.cpp planner.cpp python_references.cpp records.cpp scope.cpp source_request.cpp tensor_map.cpp
          texture.cpp tolerance_lets.cpp transfers.cpp triton_descriptor.cpp triton_launch.cpp triton_modules.cpp
          variables.cpp
  USES device reference)
