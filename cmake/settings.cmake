# Compiler and linker settings for every target.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "GCC ${CMAKE_CXX_COMPILER_VERSION} is too old; expected 16 or later")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Every JVM maps the whole library, and most of its code seldom runs. add_module_library(HOT) selects -O2.
set(CMAKE_CXX_FLAGS_RELEASE "-Os -g1 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-g1")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_SKIP_RPATH ON)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# In a unity build, Clang reports the file-local names of different files as shadowing each other.
add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wshadow> -Werror -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections)
# The system's libstdc++ may be older than the compiler's.
add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections)

set(JVMWATCH_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
if(JVMWATCH_SANITIZE)
  add_compile_options(-fsanitize=${JVMWATCH_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${JVMWATCH_SANITIZE} "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan;-static-libtsan>")
endif()
