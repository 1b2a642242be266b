cubin_add_module(container
  SOURCES architecture.cpp cubin_file.cpp elf_file.cpp fatbin.cpp known_gpus.cpp stored_image.cpp
  USES support)
