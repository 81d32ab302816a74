# Java 8 bytecode, so that one build runs on every JDK. Newer APIs and libraries are reached by reflection.
find_package(Java 25 REQUIRED COMPONENTS Development)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.java)
set(classes ${PROJECT_BINARY_DIR}/test-apps/classes)
add_custom_command(
  OUTPUT compiled
  COMMAND ${Java_JAVAC_EXECUTABLE} -J-XX:TieredStopAtLevel=1 --release 8 -encoding UTF-8 -g
          -Xlint:all,-options -Werror -d ${classes} ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch compiled
  DEPENDS ${sources})
add_custom_target(test_apps ALL DEPENDS compiled)

# native/NAME.cpp becomes libNAME.so: JNI libraries and other agents to run beside jvmwatch.
file(GLOB libraries CONFIGURE_DEPENDS native/*.cpp)
foreach(source IN LISTS libraries)
  cmake_path(GET source STEM name)
  add_library(${name} SHARED ${source})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE JNI::JNI)
  add_dependencies(test_apps ${name})
endforeach()
set_target_properties(unloadable_plugin PROPERTIES LINK_OPTIONS "")
