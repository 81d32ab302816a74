#pragma once

#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// HotSpot variables that can be found only through libjvm's ELF symbol table. Null if the library was stripped.
struct PrivateCounters {
  const volatile int* stack_overflows = nullptr;
  const volatile int* compiler_state = nullptr;  // 0 stopped until code is freed, 1 running, 2 stopped for good
  const volatile int* compiler_stops = nullptr;  // Because of a full code cache
};

// Reads the symbol table, which takes a few milliseconds. Call once.
void load_private_counters(const Jvm& jvm);

// Null until load_private_counters() has returned. Lock-free.
const PrivateCounters* get_private_counters();

}  // namespace jvmwatch
