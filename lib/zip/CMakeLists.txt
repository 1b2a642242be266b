cubin_add_module(zip SOURCES archive.cpp USES support LINKS cubin_minizip)
