cmake_minimum_required(VERSION 4.4)
project(jvmwatch VERSION 0.1.0 DESCRIPTION "A native monitor for HotSpot JVMs" LANGUAGES C CXX)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# A directory may depend only on those above it.
add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(os)
add_subdirectory(analysis)
add_subdirectory(storage)
add_subdirectory(exporters)
add_subdirectory(agent)
add_subdirectory(cli)

include(cmake/packaging.cmake)

option(JVMWATCH_TESTS "Build the tests and their applications" ${PROJECT_IS_TOP_LEVEL})
if(JVMWATCH_TESTS)
  enable_testing()
  add_subdirectory(test-apps)
  add_subdirectory(tests)
endif()
