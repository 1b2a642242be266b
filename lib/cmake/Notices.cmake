# Installs the licence notices of what is linked into the tool and the libraries, from the packages that it came from.

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE cxx_library OUTPUT_STRIP_TRAILING_WHITESPACE)
set(linked gcc=${cxx_library} fmt=${fmt_CONFIG} xxhash=${CUBIN_XXHASH_INCLUDE_DIR}/xxhash.h)
if(CUBIN_BUILD_TOOL)
  list(APPEND linked cli11=${CLI11_CONFIG} llvm=$<TARGET_FILE:LLVMSupport> nlohmann-json=${nlohmann_json_CONFIG}
    lz4=${CUBIN_LZ4_LIBRARY} minizip=${CUBIN_MINIZIP_LIBRARY} zlib=${CUBIN_ZLIB_LIBRARY} zstd=${CUBIN_ZSTD_LIBRARY})
  if(TARGET Terminfo::terminfo AND CUBIN_TERMINFO_LIBRARY)
    list(APPEND linked ncurses=${CUBIN_TERMINFO_LIBRARY})
  endif()
endif()
if(TARGET cubin_launcher_runtime)
  list(APPEND linked cuda-runtime=$<TARGET_FILE:CUDA::cudart_static>)
endif()

# A build for one's own use may have libraries from no package. One to hand out must not lack a notice.
set(notices ${cubin_BINARY_DIR}/notices)
install(CODE "set(linked [[${linked}]])
  file(REMOVE_RECURSE [[${notices}]])
  execute_process(COMMAND [[${cubin_SOURCE_DIR}/tools/package/gather-notices.sh]] [[${notices}]] \${linked}
    $<$<BOOL:${CUBIN_PORTABLE}>:COMMAND_ERROR_IS_FATAL ANY>)")
install(DIRECTORY ${notices} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cubin-tool)
