# Run by CPack: writes the debug symbols to a tarball of their own.
if(CPACK_GENERATOR STREQUAL TGZ)
  file(ARCHIVE_CREATE OUTPUT ${CPACK_PACKAGE_DIRECTORY}/${CPACK_PACKAGE_FILE_NAME}-debug.tar.gz COMPRESSION GZip
    WORKING_DIRECTORY ${CPACK_BINARY_DIRECTORY} PATHS libjvmwatch.so.debug jvmwatch.debug)
endif()
