add_module_library(os MODULES base)
