# A .deb and a tarball of the installed tree.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME cubin-tool)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Embeds GPU code in programs, and tests kernels from JSON specs")
set(CPACK_PACKAGE_DIRECTORY ${cubin_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME cubin-tool-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS ${cubin_BINARY_DIR} cubin Unspecified /) # Not the Python package.

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "With the launcher and compiler libraries, their headers and the CMake package.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The cubin-tool project")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(CUBIN_PORTABLE)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc-s1 | libgcc1") # dpkg would ask for this machine's.
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # This also makes the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
