add_module_library(storage MODULES proto os)
add_module_library(storage/history MODULES storage analysis/history)
add_module_library(storage/reports MODULES storage analysis/memory)
