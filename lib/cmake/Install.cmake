# The installed tree names no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/cubin)

install(TARGETS ${shipped} EXPORT cubin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY lib/c_api/include/ lib/compiler/include/ lib/launcher/include/ lib/support/include/
                  ${cubin_BINARY_DIR}/include/ TYPE INCLUDE)
install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/cubin-tool)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cubin-tool)
# The manual, with all that it links to.
foreach(folder docs samples schemas lib/c_api/include lib/compiler/include lib/launcher/include)
  install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cubin-tool/${folder} PATTERN __pycache__ EXCLUDE)
endforeach()
install(FILES tools/cubin-tool/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME cubin-tool)

if(SKBUILD)
  # A wheel cannot hold links, and a copy of each library would be large. The linker takes a script in a link's place.
  install(CODE "if(CMAKE_INSTALL_PREFIX STREQUAL [[${SKBUILD_DATA_DIR}]])
      file(GLOB links \${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libcubin_*.so)
      foreach(link IN LISTS links)
        file(READ_SYMLINK \${link} library)
        file(REMOVE \${link})
        file(WRITE \${link} \"INPUT(\${library})\n\")
      endforeach()
    endif()")
endif()
if(CUBIN_BUILD_TOOL)
  install(TARGETS cubin_recorder_library DESTINATION ${CMAKE_INSTALL_LIBDIR}/cubin-tool)
  install(CODE "set(tool [[$<TARGET_FILE:cubin-tool>]])
    set(output [[${cubin_BINARY_DIR}/cubin-tool.1]])
    include([[${CMAKE_CURRENT_LIST_DIR}/WriteManPage.cmake]])")
  install(FILES ${cubin_BINARY_DIR}/cubin-tool.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)

install(EXPORT cubin NAMESPACE cubin:: FILE cubin-targets.cmake DESTINATION ${package_directory})
# Later releases keep every earlier one's interface.
write_basic_package_version_file(cubin-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(
  FILES lib/cmake/cubin-config.cmake lib/cmake/CubinFunctions.cmake lib/cmake/CubinImages.cmake
        lib/cmake/CubinTests.cmake lib/cmake/WriteNvccOptions.cmake lib/cmake/embedded.h.in
        ${cubin_BINARY_DIR}/cubin-config-version.cmake
  DESTINATION ${package_directory})

function(cubin_install_pkg_config name library description)
  cmake_parse_arguments(PARSE_ARGV 3 pc "" "CFLAGS;REQUIRES;PRIVATE_LIBS" "")
  foreach(directory BINDIR INCLUDEDIR LIBDIR)
    file(RELATIVE_PATH ${directory} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_${directory}})
  endforeach()
  configure_file(lib/cmake/cubin.pc.in ${name}.pc @ONLY)
  install(FILES ${cubin_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

cubin_install_pkg_config(cubin launcher "Loads GPU code and launches its kernels")
cubin_install_pkg_config(cubin-compiler compiler "Compiles CUDA source with NVRTC, through a cache")
cubin_install_pkg_config(cubin-c c "The launcher and the compiler, for C" PRIVATE_LIBS "-lstdc++ -lm")
if(TARGET cubin_launcher_runtime)
  cubin_install_pkg_config(cubin-runtime launcher_runtime "The launcher on the CUDA runtime API"
    CFLAGS -DCUBIN_LAUNCHER_RUNTIME REQUIRES cubin PRIVATE_LIBS "-lcudart_static -lrt")
endif()
