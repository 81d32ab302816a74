add_module_library(exporters/yaml MODULES os LIBRARIES yaml-cpp)
add_module_library(exporters/tls MODULES base)
target_link_libraries(jvmwatch_exporters_tls PRIVATE OpenSSL::SSL bcrypt)
add_module_library(exporters/http MODULES os exporters/tls)
add_module_library(exporters/web_config MODULES exporters/http exporters/yaml)
add_module_library(exporters/metrics HOT MODULES analysis/memory LIBRARIES prometheus-cpp::core)
add_module_library(exporters/mbeans HOT MODULES exporters/yaml exporters/metrics LIBRARIES PCRE2::8BIT)
add_module_library(exporters/prometheus HOT MODULES exporters/http exporters/mbeans)
add_module_library(exporters/otlp MODULES exporters/http exporters/mbeans)
add_module_library(exporters/pprof MODULES analysis/jvm exporters/http)
add_module_library(exporters/recording MODULES storage/history)
add_module_library(exporters/text MODULES analysis/heap analysis/flags analysis/memory)
add_module_library(exporters/json HOT MODULES analysis/jvm)
add_module_library(exporters/html MODULES storage/reports exporters/http exporters/json)

set(descriptors ${PROJECT_BINARY_DIR}/proto/descriptors.pb)
set_source_files_properties(json/schema.cpp PROPERTIES
  COMPILE_DEFINITIONS DESCRIPTORS_FILE="${descriptors}" OBJECT_DEPENDS ${descriptors})

# The pages' single script: the chart library, then jvmwatch's own files.
set(scripts widgets charts history gc heap heap_index heap_queries report saved_reports threads main)
list(TRANSFORM scripts REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/html/\\0.js")
set(script ${CMAKE_CURRENT_BINARY_DIR}/page.js)
set(style ${CMAKE_CURRENT_SOURCE_DIR}/html/page.css)
add_custom_command(OUTPUT ${script} views.js
  COMMAND ${CMAKE_COMMAND} -E cat ${scripts} > views.js
  COMMAND ${CMAKE_COMMAND} -E cat ${CHART_JS} views.js > ${script}
  DEPENDS ${CHART_JS} ${scripts})
# The agent embeds both, so they are compressed.
foreach(asset IN ITEMS script style)
  add_custom_command(OUTPUT ${asset}.gz DEPENDS ${${asset}}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${${asset}} -DOUTPUT=${asset}.gz -P ${PROJECT_SOURCE_DIR}/cmake/compress_file.cmake)
  set(${asset} ${CMAKE_CURRENT_BINARY_DIR}/${asset}.gz)
endforeach()
set_source_files_properties(html/page.cpp PROPERTIES OBJECT_DEPENDS "${script};${style}"
  COMPILE_DEFINITIONS "PAGE_SCRIPT_FILE=\"${script}\";PAGE_STYLE_FILE=\"${style}\"")

# Clang reports Beast's use of std::aligned_storage, which C++23 deprecates, in our template instantiations.
target_compile_options(jvmwatch_exporters_http PRIVATE -Wno-deprecated-declarations)

# TSan does not model Asio's fences. Each I/O context has one thread, so no ordering depends on them.
if(JVMWATCH_SANITIZE STREQUAL thread)
  target_compile_options(jvmwatch_exporters_http PRIVATE -Wno-tsan)
endif()
