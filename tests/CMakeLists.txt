find_package(GTest CONFIG REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${sources})
set_target_properties(unit_tests PROPERTIES UNITY_BUILD OFF)
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE jvmwatch_agent jvmwatch_cli_commands GTest::gmock GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES LABELS unit)

# The integration tests load build/libjvmwatch.so, which only the release preset writes.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME integration COMMAND ${PROJECT_SOURCE_DIR}/scripts/pytest)
  set_tests_properties(integration PROPERTIES LABELS integration TIMEOUT 3600)
endif()

# Each file in fuzz/ is a libFuzzer target. Only the fuzz preset builds them; the linter reads them in any preset.
add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE jvmwatch_agent_options jvmwatch_exporters_text jvmwatch_analysis_heap_hprof
    jvmwatch_analysis_threads jvmwatch_analysis_crash jvmwatch_exporters_mbeans
    jvmwatch_analysis_gc_logs jvmwatch_cli_logs -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
