import java.io.File;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import kotlin.sequences.Sequence;
import kotlin.sequences.SequencesKt;
import shark.CloseableHeapGraph;
import shark.GcRoot;
import shark.HeapField;
import shark.HeapGraph;
import shark.HeapObject;
import shark.HeapValue;
import shark.HprofHeapGraph;
import shark.HprofRecord.HeapDumpRecord.ObjectRecord;
import shark.HprofRecordTag;

/** Reads dumps of heap.DumpContents with Shark, and prints lines of FILE, SECTION, KEY and VALUE. */
public final class SharkReader {
  private static <T> Iterable<T> iterate(Sequence<T> sequence) {
    return SequencesKt.asIterable(sequence);
  }

  private static String formatValue(HeapValue value) {
    if (!value.isNonNullReference()) {
      return value.getHolder().toString().replaceAll(".*=|\\)", "");
    }
    HeapObject object = value.getAsObject();
    if (object.getAsInstance() != null) {
      return object.getAsInstance().readAsJavaString();
    }
    if (object.getAsObjectArray() != null) {
      return object.getAsObjectArray().getArrayClassName();
    }
    ObjectRecord dump = object.readRecord();
    Object array;
    try {
      array = dump.getClass().getMethod("getArray").invoke(dump);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
    if (array instanceof long[]) {
      return ((long[]) array).length + " " + Arrays.stream((long[]) array).sum();
    }
    return IntStream.range(0, Array.getLength(array)).mapToObj(index -> Array.get(array, index)).toList().toString();
  }

  private static void readDump(HeapGraph graph, Map<String, Object> output) {
    Map<String, Integer> counts = new TreeMap<>();
    int danglingCount = 0;
    for (HeapObject.HeapInstance instance : iterate(graph.getInstances())) {
      counts.merge(instance.getInstanceClassName(), 1, Integer::sum);
      for (HeapField field : iterate(instance.readFields())) {
        HeapValue value = field.getValue();
        danglingCount += value.isNonNullReference() && !graph.objectExists(value.getAsObjectId()) ? 1 : 0;
        if (instance.getInstanceClassName().equals("heap.DumpContents$Derived")) {
          output.put("values\t" + field.getDeclaringClass().getSimpleName() + "." + field.getName(),
              formatValue(value));
        }
      }
    }
    for (HeapObject.HeapObjectArray array : iterate(graph.getObjectArrays())) {
      counts.merge(array.getArrayClassName(), 1, Integer::sum);
      for (long id : array.readRecord().getElementIds()) {
        danglingCount += id != 0 && !graph.objectExists(id) ? 1 : 0;
      }
    }
    for (GcRoot root : graph.getGcRoots()) {
      HeapObject object = graph.findObjectByIdOrNull(root.getId());
      danglingCount += object == null ? 1 : 0;
      if (root instanceof GcRoot.JavaFrame && object instanceof HeapObject.HeapInstance instance) {
        output.put("locals\t" + instance.getInstanceClassName(), 1);
      }
    }
    counts.forEach((name, count) -> output.put("counts\t" + name, count));
    output.put("values\tstaticLong",
        formatValue(graph.findClassByName("heap.DumpContents").get("staticLong").getValue()));
    output.put("totals\tdangling", danglingCount);
    output.put("totals\tobjects", graph.getObjectCount());
  }

  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      Map<String, Object> output = new TreeMap<>();
      try (CloseableHeapGraph graph =
          HprofHeapGraph.Companion.openHeapGraph(new File(path), null, HprofRecordTag.Companion.getRootTags())) {
        readDump(graph, output);
      }
      output.forEach((key, value) -> System.out.println(path + "\t" + key + "\t" + value));
    }
  }
}
