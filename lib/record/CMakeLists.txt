cubin_add_module(record
  SOURCES folder.cpp record.cpp store.cpp
  USES numeric
  LINKS cubin_xxhash_headers nlohmann_json::nlohmann_json)
