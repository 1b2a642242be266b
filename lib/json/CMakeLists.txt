cubin_add_module(json
  SOURCES hand_written.cpp parse.cpp value.cpp write.cpp
  USES diagnostic numeric
  LINKS cubin_llvm nlohmann_json::nlohmann_json)
