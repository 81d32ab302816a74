add_module_library(agent/options MODULES storage exporters/http exporters/metrics)
add_module_library(agent/runtime MODULES os)
add_module_library(agent/jvm MODULES analysis/jvm agent/runtime LIBRARIES JNI::JNI ${CMAKE_DL_LIBS})
add_module_library(agent/hotspot MODULES agent/options agent/jvm)
add_module_library(agent/events HOT MODULES agent/hotspot)
add_module_library(agent/metrics MODULES agent/events)
add_module_library(agent/mbeans HOT MODULES exporters/mbeans agent/events)
add_module_library(agent/sampling HOT MODULES agent/metrics)
add_module_library(agent/native HOT MODULES agent/sampling)
add_module_library(agent/snapshot HOT MODULES analysis/heap/hprof agent/hotspot)
add_module_library(agent/incidents MODULES storage/reports exporters/json exporters/otlp exporters/recording exporters/text
  agent/native agent/sampling agent/snapshot)
add_module_library(agent/endpoints MODULES exporters/web_config exporters/html exporters/prometheus agent/mbeans
  agent/incidents)
add_module_library(agent MODULES exporters/pprof agent/endpoints)

# Everything but libc is linked in and hidden, so JNI libraries can load their own protobuf or libstdc++.
# nodelete: callbacks and threads outlive any dlclose.
add_library(agent SHARED main.cpp)
set_target_properties(agent PROPERTIES OUTPUT_NAME jvmwatch
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map;${CMAKE_CURRENT_SOURCE_DIR}/sections.ld")
target_link_libraries(agent PRIVATE jvmwatch_agent)
target_link_options(agent PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  $<$<CXX_COMPILER_ID:GNU>:-Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/sections.ld>
  -Wl,-z,defs -Wl,-z,nodelete -Wl,-z,relro -Wl,-z,now)
split_debug_symbols(agent)
