cubin_add_module(spec
  SOURCES cases.cpp fields.cpp json.cpp json_advice.cpp read_argument.cpp read_buffer.cpp read_launch.cpp
          read_module.cpp read_spec.cpp strict_text.cpp triton.cpp
  USES expr
  LINKS cubin_llvm nlohmann_json::nlohmann_json)
