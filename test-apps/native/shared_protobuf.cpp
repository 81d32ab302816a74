// A JNI library that uses shared protobuf and libstdc++ libraries, whose symbols must not bind to the agent's.
#include <dlfcn.h>
#include <jni.h>

#include <stdexcept>
#include <string>

extern "C" JNIEXPORT jstring Java_agent_HostScenarios_describeLibrary(JNIEnv* jni, jclass /*host*/) {
  try {
    constexpr const char* kVersionString = "_ZN6google8protobuf8internal13VersionStringB5cxx11Ei";
    const bool is_loaded = dlopen("libprotobuf.so.32", RTLD_NOW | RTLD_GLOBAL) != nullptr;
    const auto version = reinterpret_cast<std::string (*)(int)>(dlsym(RTLD_DEFAULT, kVersionString));
    throw std::runtime_error(is_loaded && version != nullptr ? "protobuf " + version(1002003) : "no protobuf");
  } catch (const std::runtime_error& error) {
    return jni->NewStringUTF(error.what());
  }
}
