cubin_add_module(spec
  SOURCES cases.cpp read_argument.cpp read_buffer.cpp read_launch.cpp read_let.cpp read_spec.cpp read_steps.cpp
          triton.cpp write_spec.cpp
  USES expr json result)
