add_module_library(cli/output MODULES storage exporters/text exporters/html LIBRARIES protobuf::libprotobuf)
add_module_library(cli/logs HOT MODULES analysis/crash cli/output)
add_module_library(cli/attach MODULES storage cli/output)
add_module_library(cli/dumps MODULES analysis/heap/hprof cli/attach LIBRARIES LibArchive::LibArchive)
add_module_library(cli/commands MODULES analysis/gc/logs analysis/heap/hprof analysis/threads storage/history agent/options cli/dumps cli/logs LIBRARIES CLI11::CLI11)

add_executable(jvmwatch main.cpp)
# Argument parsing takes no measurable time to run, but a long time to optimize.
target_compile_options(jvmwatch PRIVATE -O0)
target_link_libraries(jvmwatch PRIVATE jvmwatch_cli_commands)
split_debug_symbols(jvmwatch)
