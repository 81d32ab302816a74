# Selects the compiler and the static libraries for JVMWATCH_TARGET, and installs them in the cache if they are missing.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES JVMWATCH_TOOLCHAIN JVMWATCH_FUZZ)
if(NOT JVMWATCH_TOOLCHAIN)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/setup toolchain ${JVMWATCH_TARGET}
    OUTPUT_VARIABLE JVMWATCH_TOOLCHAIN OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
include(${JVMWATCH_TOOLCHAIN})

# libFuzzer needs Clang, whose runtime libraries are built for the system's libc.
if(JVMWATCH_FUZZ)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name= OUTPUT_VARIABLE gcc_directory
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
  set(CMAKE_CXX_FLAGS_INIT "--gcc-install-dir=${gcc_directory} -w")
  set(CMAKE_EXE_LINKER_FLAGS_INIT -static-libstdc++)
  unset(CMAKE_SYSROOT)
endif()

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_directory)
set(CMAKE_CXX_COMPILER_LAUNCHER
  env CCACHE_DIR=${JVMWATCH_CACHE}/ccache CCACHE_BASEDIR=${source_directory} CCACHE_NOHASHDIR=1 ccache)
