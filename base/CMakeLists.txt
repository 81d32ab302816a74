add_module_library(base HOT LIBRARIES ZLIB::ZLIB Boost::headers Threads::Threads)
target_include_directories(jvmwatch_base PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(jvmwatch_base PUBLIC JVMWATCH_VERSION="${PROJECT_VERSION}")
target_compile_options(jvmwatch_base PUBLIC "SHELL:-include base/format_instantiation.h")
