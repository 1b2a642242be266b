cubin_add_module(plan
  SOURCES addresses.cpp arguments.cpp buffers.cpp data_files.cpp launch_config.cpp launches.cpp lets.cpp loaded_module.cpp
          comparisons.cpp loops.cpp module.cpp module_cache.cpp named_files.cpp
          python_references.cpp records.cpp transfers.cpp
          packing.cpp planner.cpp scope.cpp source_request.cpp tensor_map.cpp texture.cpp triton_descriptor.cpp
          triton_launch.cpp triton_modules.cpp tolerance_lets.cpp variables.cpp
  USES device reference)
