#pragma once

#include <cstdint>
#include <iterator>

// Constants of the HPROF file format.
namespace jvmwatch::heap {

enum RecordTag : uint8_t {
  kUtf8String = 0x01,
  kLoadClass = 0x02,
  kStackFrame = 0x04,
  kStackTrace = 0x05,
  kHeapDump = 0x0C,
  kLastLegacyTag = 0x0E,
  kHeapDumpSegment = 0x1C,
  kHeapDumpEnd = 0x2C,
};

enum HeapTag : uint8_t {
  kRootJniGlobal = 0x01,
  kRootJniLocal = 0x02,
  kRootJavaFrame = 0x03,
  kRootNativeStack = 0x04,
  kRootStickyClass = 0x05,
  kRootThreadBlock = 0x06,
  kRootMonitor = 0x07,
  kRootThread = 0x08,
  kClassDump = 0x20,
  kInstanceDump = 0x21,
  kReferenceArrayDump = 0x22,
  kPrimitiveArrayDump = 0x23,
  kRootUnknown = 0xFF,
};

// HPROF's basic types.
constexpr uint8_t kReferenceType = 2;
constexpr uint8_t kCharType = 5;
constexpr uint8_t kByteType = 8;

// In bytes; 0 if `type` is not a primitive type.
constexpr uint32_t get_primitive_size(uint8_t type) {
  static constexpr uint8_t kSizes[] = {0, 0, 0, 0, 1, 2, 4, 8, 1, 2, 4, 8};
  return type < std::size(kSizes) ? kSizes[type] : 0;
}

}  // namespace jvmwatch::heap
