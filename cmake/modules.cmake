# add_module_library(DIRECTORY [HOT] [MODULES DIRECTORY...] [LIBRARIES TARGET...])
# Builds the sources directly in DIRECTORY, except main.cpp, as jvmwatch_DIRECTORY with `_` for `/`. They may include
# only the headers of MODULES and of their dependencies. MODULES must already exist, so no cycle is possible.
# HOT optimizes a release build for speed instead of size.
function(add_module_library directory)
  cmake_parse_arguments(PARSE_ARGV 1 argument "HOT" "" "MODULES;LIBRARIES")
  string(MAKE_C_IDENTIFIER jvmwatch_${directory} target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${directory}/*.cpp ${PROJECT_SOURCE_DIR}/${directory}/*.h)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${files})
  target_link_libraries(${target} PUBLIC ${argument_LIBRARIES})
  if(argument_HOT)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()

  set(allowed_directories ${directory})
  foreach(module IN LISTS argument_MODULES)
    string(MAKE_C_IDENTIFIER jvmwatch_${module} dependency)
    get_target_property(inherited ${dependency} ALLOWED_DIRECTORIES)
    list(APPEND allowed_directories ${inherited})
    target_link_libraries(${target} PUBLIC ${dependency})
  endforeach()
  list(REMOVE_DUPLICATES allowed_directories)
  set_target_properties(${target} PROPERTIES ALLOWED_DIRECTORIES "${allowed_directories}")

  add_custom_command(TARGET ${target} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DALLOWED_DIRECTORIES=${allowed_directories}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
endfunction()

# Strips a release binary as soon as it is linked, so that the tested file is the packaged file. FILE.debug keeps the
# symbols.
function(split_debug_symbols target)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    set(file $<TARGET_FILE:${target}>)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
      COMMAND ${CMAKE_OBJCOPY} --only-keep-debug --compress-debug-sections ${file} ${file}.debug
      COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=${file}.debug ${file} ${file}.stripped
      COMMAND ${CMAKE_COMMAND} -E rename ${file}.stripped ${file})
  endif()
endfunction()
