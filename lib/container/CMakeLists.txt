cubin_add_module(container
  SOURCES amd_target.cpp architecture.cpp archive.cpp cubin_file.cpp elf_file.cpp fatbin.cpp stored_image.cpp
  USES support)
