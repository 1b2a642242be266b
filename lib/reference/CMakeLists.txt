cubin_add_module(reference SOURCES call.cpp interpreter.cpp USES data toolchain)
cubin_embed_scripts(reference reference_scripts python)
