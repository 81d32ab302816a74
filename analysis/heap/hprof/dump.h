#pragma once

#include <chrono>
#include <deque>

#include "analysis/heap/hprof/byte_source.h"
#include "analysis/heap/hprof/format.h"
#include "analysis/heap/hprof/object_records.h"
#include "os/workers.h"

// A compact form of a heap dump.
namespace jvmwatch::heap {

// The layout of the records of one class.
struct Shape {
  // What follows the header, before the slots. With Dump::has_contents, an instance that has `value_offsets` also has
  // two words for their values.
  enum Kind : uint8_t {
    kInstance,
    kString,          // The header's value is the coder
    kClassValueMap,   // Listed in ObjectRecords::class_value_maps
    kDirectBuffer,    // The off-heap bytes that it owns
    kReferenceArray,  // The length, unless it is the header's value
    kPrimitiveArray,  // The same. With Dump::has_contents, hash_prefix() and, if it is longer, its file offset
    kClass,           // Its index in Dump::classes
  };
  struct Reference {
    uint32_t offset;  // In the file's record
    LabelId label;
  };

  Kind kind{};
  uint8_t element_type = 0;
  TypeId type = kUnknownType;
  uint64_t class_address = 0;
  uint32_t index = 0;  // In Dump::shapes
  std::vector<Reference> references;
  uint32_t field_bytes = 0;                       // In the file
  uint32_t primitive_bytes = 0;                   // Part of field_bytes
  uint32_t reference_field_count = 0;             // Including those that retain nothing
  std::optional<uint32_t> extra_offset;           // Of a string's coder or a buffer's capacity
  std::vector<uint32_t> non_owner_field_offsets;  // All null unless the buffer is a view or maps a file
  std::vector<uint32_t> value_offsets;            // Of the int fields for which is_value_field() is true
};

struct DumpedClass {
  struct Field {
    uint64_t name;
    uint8_t type;
  };
  struct Reference {
    uint64_t address;
    LabelId label;
  };

  uint64_t address = 0;
  uint64_t superclass = 0;
  uint64_t loader = 0;
  TypeId type = kUnknownType;
  std::vector<Field> fields;
  std::vector<Reference> references;  // Static fields and the JVM's links
  std::vector<Edge> edges;            // The resolved `references`
  uint32_t static_primitive_bytes = 0;
  uint32_t static_reference_count = 0;
};

struct DumpedRoot {
  uint64_t address = 0;
  v1::PathStep::Kind kind{};
  std::string name;     // The method, or the reason for a JVM_ROOT
  uint32_t thread = 0;  // Its serial number
  uint32_t depth = 0;   // Of a local variable's frame
  uint64_t handle = 0;  // Of a JNI global reference
};

struct DumpedStacks {
  std::vector<v1::StackFrame> frames;                          // Distinct
  std::unordered_map<uint32_t, std::vector<uint32_t>> traces;  // Indexes into `frames`, innermost first
  std::unordered_map<uint32_t, uint32_t> trace_by_thread;
};

struct Dump {
  uint32_t id_size = 8;
  std::chrono::sys_time<std::chrono::milliseconds> time;  // Unvalidated, so it may overflow UnixTime
  bool has_contents = false;                              // Whether the records have what HeapQuery.waste needs
  bool is_truncated = false;
  bool has_later_dumps = false;

  std::deque<Shape> shapes;
  std::vector<DumpedClass> classes;
  std::deque<DumpedRoot> roots;
  DumpedStacks stacks;
  ObjectRecords records;
};

// Reads the first heap dump in `source`, which may be truncated. Throws if it is malformed.
Dump parse_dump(ByteSource& source, NameTable& names, const Workers& workers, bool has_contents);

}  // namespace jvmwatch::heap
