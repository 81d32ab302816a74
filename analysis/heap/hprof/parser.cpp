#include "analysis/heap/array_hash.h"
#include "analysis/heap/hprof/class_table.h"
#include "analysis/heap/hprof/dump.h"
#include "analysis/heap/hprof/input.h"
#include "analysis/heap/hprof/segment_reader.h"
#include "analysis/heap/hprof/stack_traces.h"
#include "base/error.h"
#include "base/text.h"

namespace jvmwatch::heap {
namespace {

using Step = v1::PathStep;

class Parser {
 public:
  Parser(ByteSource& source, NameTable& names, const Workers& workers, bool has_contents)
      : input_(source),
        names_(names),
        dump_{.has_contents = has_contents},
        classes_(dump_, names),
        encoder_(dump_, classes_, dump_.records),
        segments_(source, dump_, classes_, workers) {}

  Dump parse() {
    bool is_complete = false;
    try {
      read_header();
      while (!is_complete) is_complete = read_record();
      dump_.has_later_dumps = has_another_dump();
    } catch (const EndOfInput&) {
      dump_.is_truncated = !is_complete;
    } catch (const std::runtime_error&) {
      if (!ends_in_zeros()) throw;
      dump_.is_truncated = true;
    }
    if (dump_.records.record_count == 0) {
      throw_error("the file ends at byte {}, before any object", input_.get_offset());
    }
    for (std::string_view rest(deferred_instances_.begin(), deferred_instances_.size()); !rest.empty();) {
      const InstanceHeader header = parse_instance_header(rest);
      // Their file offsets are not needed, so they extend the last block.
      if (!add_instance(header, rest.substr(0, header.record_bytes), 0) && is_complete) {
        throw_error("the class {:#x} of object {:#x} is missing", header.class_address, header.address);
      }
      rest.remove_prefix(header.record_bytes);
    }
    stacks_.resolve_frames(classes_, names_, dump_);
    return std::move(dump_);
  }

 private:
  struct InstanceHeader {
    uint64_t address;
    uint64_t class_address;
    uint32_t field_bytes;
    uint64_t record_bytes;
  };

  void read_header() {
    for (const char expected : std::string_view("JAVA PROFILE 1.0")) {
      if (input_.is_at_end() || *input_.read_bytes(1) != expected) {
        throw_error("not an HPROF heap dump: it does not start with \"JAVA PROFILE\"");
      }
    }
    std::string version = "1.0";
    while (version.size() < 16 && input_.peek_u1() != 0) version += static_cast<char>(input_.read_u1());
    if (version != "1.0" && version != "1.0.1" && version != "1.0.2") {
      throw_error("HPROF version {} is not HotSpot's (1.0.3 is Android's: convert it with hprof-conv)",
                  to_valid_utf8(version));
    }
    input_.skip(1);
    dump_.id_size = input_.id_size = input_.read_u4();
    if (input_.id_size != 4 && input_.id_size != 8) {
      throw_error("identifier size is {} bytes; expected 4 or 8", input_.id_size);
    }
    dump_.time += std::chrono::milliseconds(load_big_endian_id(input_.read_bytes(8), 8));
  }

  // Returns true once the heap dump is complete.
  bool read_record() {
    if (input_.peek_u1() == kHeapDumpSegment) {
      input_.skip(segments_.read_segments(input_.get_offset()) - input_.get_offset());
    }
    const uint64_t start = input_.get_offset();
    const uint8_t tag = input_.read_u1();
    if (tag == 0 || (tag > kLastLegacyTag && tag != kHeapDumpSegment && tag != kHeapDumpEnd)) {
      throw_error("unknown record type {:#04x} at byte {}", tag, start);
    }
    input_.skip(4);
    const uint32_t length = input_.read_u4();
    uint64_t end = input_.get_offset() + length;
    if (tag == kUtf8String) {
      constexpr uint32_t kMaxNameBytes = 65535;
      if (length < input_.id_size || length - input_.id_size > kMaxNameBytes) {
        throw_error("the string record at byte {} has the invalid length {}", start, length);
      }
      const uint64_t id = input_.read_id();
      classes_.add_string(id, {input_.read_bytes(length - input_.id_size), length - input_.id_size});
    } else if (tag == kLoadClass) {
      const uint32_t serial = input_.read_u4();
      const uint64_t address = stacks_.class_by_serial[serial] = input_.read_id();
      input_.skip(4);
      classes_.set_class_name(address, input_.read_id());
    } else if (tag == kStackFrame) {
      StackTraces::Frame& frame = stacks_.frames[input_.read_id()];
      frame.method_name = input_.read_id();
      input_.skip(input_.id_size);
      frame.file_name = input_.read_id();
      frame.class_serial = input_.read_u4();
      frame.line = static_cast<int32_t>(input_.read_u4());
    } else if (tag == kStackTrace) {
      std::vector<uint64_t>& trace = stacks_.traces[input_.read_u4()];
      input_.skip(4);
      for (uint32_t remaining = input_.read_u4(); remaining > 0 && input_.get_offset() < end; --remaining) {
        trace.push_back(input_.read_id());
      }
    } else if (tag == kHeapDump || tag == kHeapDumpSegment) {
      // Older JVMs write the length last, so it is 0 if they were killed first.
      if (length == 0 && input_.peek_u1() >= kClassDump && input_.peek_u1() <= kPrimitiveArrayDump) end = UINT64_MAX;
      read_heap_records(end);
    }
    if (input_.get_offset() > end) {
      throw_error("the record at byte {} exceeds its declared length of {} bytes", start, length);
    }
    input_.skip(end - input_.get_offset());
    return tag == kHeapDump || tag == kHeapDumpEnd;
  }

  // A crash or an interrupted copy into a preallocated file leaves trailing zeros.
  bool ends_in_zeros() {
    constexpr size_t kMinZeroBytes = 256;
    size_t zero_count = 0;
    for (; !input_.is_at_end(); ++zero_count) {
      if (input_.read_u1() != 0) return false;
    }
    return zero_count >= kMinZeroBytes;
  }

  bool has_another_dump() {
    while (true) {
      const uint8_t tag = input_.read_u1();
      if (tag == kHeapDump || tag == kHeapDumpSegment) return true;
      input_.skip(4);
      input_.skip(input_.read_u4());
    }
  }

  // The encoder takes nearly all objects. The functions below take the rest, and report the errors.
  void read_heap_records(uint64_t end) {
    while (input_.get_offset() < end) {
      input_.skip(encoder_.encode_objects(input_.peek_buffered(end - input_.get_offset()), input_.get_offset()));
      if (input_.get_offset() < end) read_heap_record();
    }
  }

  void read_heap_record() {
    record_start_ = input_.get_offset();
    switch (input_.peek_u1()) {
      case kInstanceDump:
        return read_instance();
      case kPrimitiveArrayDump:
        return read_primitive_array();
      case kReferenceArrayDump:
        return read_reference_array();
      case kClassDump:
        return read_class();
      default:
        return read_root();
    }
  }

  void read_root() {
    const uint8_t tag = input_.read_u1();
    if (tag == 0 || (tag > kRootThread && tag != kRootUnknown)) {
      throw_error("unknown heap record type {:#04x} at byte {}", tag, record_start_);
    }
    DumpedRoot root{.address = input_.read_id()};
    if (tag == kRootJniGlobal) {
      root.kind = Step::JNI_GLOBAL;
      root.handle = input_.read_id();
    } else if (tag == kRootStickyClass) {
      root.kind = Step::LOADED_CLASS;
    } else if (tag == kRootMonitor || tag == kRootUnknown) {
      root.kind = Step::JVM_ROOT;
      root.name = tag == kRootMonitor ? "a lock in use" : "no reason given";
    } else {
      root.kind = tag == kRootThread ? Step::THREAD : tag == kRootJniLocal ? Step::JNI_LOCAL : Step::STACK_LOCAL;
      root.thread = input_.read_u4();
      if (tag == kRootThread) stacks_.trace_by_thread[root.thread] = input_.read_u4();
      if (tag == kRootJniLocal || tag == kRootJavaFrame) {
        root.depth = input_.read_u4();  // Throws at the end of the input, before the root has an index
        stacks_.frame_roots.push_back(dump_.roots.size());
      }
    }
    dump_.roots.push_back(std::move(root));
  }

  uint8_t read_type() {
    const uint8_t type = input_.read_u1();
    if (type != kReferenceType && get_primitive_size(type) == 0) {
      throw_error("unknown field type {} in the class at byte {}", type, record_start_);
    }
    return type;
  }

  void read_class() {
    input_.skip(1);
    DumpedClass dumped{.address = input_.read_id()};
    dumped.type = classes_.get_type(dumped.address);
    const auto read_reference = [&](LabelId label) {
      return dumped.references.emplace_back(input_.read_id(), label).address;
    };
    input_.skip(4);
    dumped.superclass = read_reference(kSuperclass);
    dumped.loader = read_reference(kLoaderLink);
    read_reference(kHiddenField);  // Signers
    read_reference(kHiddenField);  // Protection domain
    input_.skip(2 * input_.id_size + 4);
    for (uint16_t remaining = input_.read_u2(); remaining > 0; --remaining) {
      input_.skip(2);
      const uint8_t type = read_type();
      input_.skip(type == kReferenceType ? input_.id_size : get_primitive_size(type));
    }
    for (uint16_t remaining = input_.read_u2(); remaining > 0; --remaining) {
      const std::string_view name = classes_.get_string(input_.read_id());
      const uint8_t type = read_type();
      input_.skip(get_primitive_size(type));
      dumped.static_primitive_bytes += get_primitive_size(type);
      if (type != kReferenceType) continue;
      if (name.starts_with('<')) {
        read_reference(name == "<resolved_references>" ? kConstantPool : kHiddenField);
      } else {
        read_reference(names_.add_field(names_.get_type_name(dumped.type), name, true));
        ++dumped.static_reference_count;
      }
    }
    for (uint16_t remaining = input_.read_u2(); remaining > 0; --remaining) {
      dumped.fields.push_back({input_.read_id(), read_type()});
    }
    const uint64_t address = dumped.address;
    check_address(address);
    encoder_.add_class(address, classes_.add_class(std::move(dumped)), record_start_);
  }

  // Unlike Input::peek_bytes(), throws EndOfInput.
  std::string_view peek_record(size_t count) {
    const std::string_view bytes = input_.peek_bytes(count);
    if (bytes.size() < count) throw EndOfInput();
    return bytes;
  }

  InstanceHeader parse_instance_header(std::string_view bytes) const {
    const char* record = bytes.data();
    const uint32_t id_size = input_.id_size;
    const uint32_t field_bytes = load_big_endian32(record + 2 * id_size + 5);
    return {load_big_endian_id(record + 1, id_size), load_big_endian_id(record + id_size + 5, id_size), field_bytes,
            uint64_t{field_bytes} + 2 * id_size + 9};
  }

  void read_instance() {
    const uint32_t header_bytes = 2 * input_.id_size + 9;
    const InstanceHeader header = parse_instance_header(peek_record(header_bytes));
    if (header.field_bytes > Input::kMaxReadBytes) {
      input_.skip(header_bytes);
      throw_error("the object at byte {} has {} bytes of fields", record_start_, header.field_bytes);
    }
    const std::string_view record(input_.read_bytes(header.record_bytes), header.record_bytes);
    if (!add_instance(header, record, record_start_)) deferred_instances_.append(record);
  }

  // Returns false if its class is unknown.
  bool add_instance(const InstanceHeader& header, std::string_view record, uint64_t file_offset) {
    const Shape* shape = find_shape(header.class_address, false);
    if (shape == nullptr) return false;
    if (header.field_bytes != shape->field_bytes) {
      throw_error("object {:#x} has {} bytes of fields, but its class {} declares {}", header.address,
                  header.field_bytes, names_.get_type_name(shape->type), shape->field_bytes);
    }
    check_address(header.address);
    encoder_.encode_object(record, file_offset);
    return true;
  }

  void read_reference_array() {
    input_.skip(1);
    const uint64_t address = input_.read_id();
    input_.skip(4);
    const uint32_t length = input_.read_u4();
    const Shape* shape = find_shape(input_.read_id(), true);
    check_address(address);
    encoder_.add_reference_array(address, shape->index, length, record_start_,
                                 [&](uint32_t count) { return input_.read_bytes(count * input_.id_size); });
  }

  void read_primitive_array() {
    const uint32_t id_size = input_.id_size;
    const std::string_view header = peek_record(id_size + 10);
    const uint8_t type = header.back();
    if (get_primitive_size(type) == 0) {
      input_.skip(header.size());
      throw_error("unknown element type {} in the array at byte {}", type, record_start_);
    }
    check_address(load_big_endian_id(&header[1], id_size));
    const uint64_t content_bytes = uint64_t{load_big_endian32(&header[id_size + 5])} * get_primitive_size(type);
    encoder_.encode_object(input_.peek_bytes(header.size() + std::min<uint64_t>(content_bytes, kHashedPrefixBytes)),
                           record_start_);
    input_.skip(header.size() + content_bytes);
  }

  const Shape* find_shape(uint64_t class_address, bool is_array) {
    const Result<const Shape*> shape = classes_.find_shape(class_address, is_array);
    if (!shape) throw_error("{}", shape.error());
    return *shape;
  }

  void check_address(uint64_t address) const {
    if (address >> RecordEncoder::kAddressBits != 0) {
      throw_error("the object at byte {} has the invalid address {:#x}", record_start_, address);
    }
  }

  Input input_;
  NameTable& names_;
  Dump dump_;
  ClassTable classes_;
  RecordEncoder encoder_;
  SegmentReader segments_;
  StackTraces stacks_;
  uint64_t record_start_ = 0;
  Buffer<char> deferred_instances_;  // The records of instances that precede their class in the file
};

}  // namespace

Dump parse_dump(ByteSource& source, NameTable& names, const Workers& workers, bool has_contents) {
  return Parser(source, names, workers, has_contents).parse();
}

}  // namespace jvmwatch::heap
