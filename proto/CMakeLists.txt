# The classes are generated once, for the lite runtime. The CLI gets JSON from the descriptor set instead.
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} jvmwatch/*/*.proto)
list(TRANSFORM schemas REPLACE "proto$" "pb.cc" OUTPUT_VARIABLE sources)
list(TRANSFORM schemas REPLACE "proto$" "pb.h" OUTPUT_VARIABLE headers)
set(staging ${CMAKE_CURRENT_BINARY_DIR}/staging)

# Only files that changed are replaced, so that editing one schema does not rebuild the users of the others.
foreach(file IN LISTS sources headers)
  list(APPEND copy_changed COMMAND ${CMAKE_COMMAND} -E copy_if_different ${staging}/${file} ${file})
endforeach()
add_custom_command(
  OUTPUT ${sources} ${headers} descriptors.pb
  COMMAND ${CMAKE_COMMAND} -E make_directory ${staging}
  COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=lite:${staging} --include_imports
          --descriptor_set_out=descriptors.pb ${schemas}
  ${copy_changed}
  DEPENDS ${schemas})

add_module_library(proto MODULES base LIBRARIES protobuf::libprotobuf-lite)
target_sources(jvmwatch_proto PRIVATE ${sources})
set_target_properties(jvmwatch_proto PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(jvmwatch_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
