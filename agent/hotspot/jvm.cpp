#include "agent/hotspot/jvm.h"

namespace jvmwatch {

v1::Collector Jvm::get_collector() const {
  if (structs.is_flag_enabled("UseG1GC")) return v1::COLLECTOR_G1;
  if (structs.is_flag_enabled("UseZGC")) return v1::COLLECTOR_ZGC;
  if (structs.is_flag_enabled("UseShenandoahGC")) return v1::COLLECTOR_SHENANDOAH;
  if (structs.is_flag_enabled("UseParallelGC")) return v1::COLLECTOR_PARALLEL;
  if (structs.is_flag_enabled("UseConcMarkSweepGC")) return v1::COLLECTOR_CMS;
  // On a small machine JDK 8 uses Serial without setting its flag.
  if (structs.is_flag_enabled("UseSerialGC") || structs.find_flag_address("UseParNewGC") != 0)
    return v1::COLLECTOR_SERIAL;
  return v1::COLLECTOR_UNKNOWN;
}

bool Jvm::has_generational_zgc() const {
  return structs.is_flag_enabled("UseZGC") && structs.read_flag<bool>("ZGenerational").value_or(version > 21);
}

}  // namespace jvmwatch
