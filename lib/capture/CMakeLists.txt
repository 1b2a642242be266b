cubin_add_module(capture
  SOURCES arguments.cpp contents.cpp draft.cpp element_types.cpp first_drafts.cpp installation.cpp program.cpp
          publisher.cpp reaper.cpp recorded.cpp reduce.cpp replayer.cpp spec_text.cpp verify.cpp work_directory.cpp
  USES record runner starter worker)
add_dependencies(cubin_capture cubin_recorder_library)

include(GNUInstallDirs)
file(RELATIVE_PATH library_directory ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS CUBIN_LIBRARY_DIRECTORY="${library_directory}" SKIP_PRECOMPILE_HEADERS ON)
