package agent;

import common.TestProtocol;
import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/**
 * Allocates native memory. args[0] is the directory of the test libraries. With args[1] as a number of milliseconds,
 * runs the stress workload for that long; otherwise each line of stdin names a method, and gets the response "DONE".
 */
public final class NativeHookScenarios {
  /** The same order as in native_allocations.cpp. */
  private enum Function {
    MALLOC,
    CALLOC,
    REALLOC,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    NEW,
    ALIGNED_NEW,
    STRDUP,
    TABLE,
    MMAP,
    MREMAP,
    TRIMMED_MMAP
  }

  private interface Task {
    void run() throws Exception;
  }

  // So large that the probability of no sample is e^-32. The blocks are not touched.
  private static final int BLOCK_BYTES = 8 << 20;
  private static final int EXIT_STATUS = 7;
  private static final Object LOADER_LOCK = new Object();
  private static final long[] BLOCKS = new long[Function.values().length];
  private static final List<Object> RETAINED = new ArrayList<>();
  private static final List<AtomicLong> ITERATION_COUNTS = new ArrayList<>();

  private static String directory;

  private NativeHookScenarios() {}

  private static native long allocate(int function, int size);

  private static native void release(int function, long block, int size);

  private static native boolean runLoaderCheck(String path, boolean shouldFork);

  private static native long timeMallocLoop(int count);

  public static void main(String[] args) throws Exception {
    directory = args[0];
    System.load(new File(directory, "libnative_allocations.so").getPath());
    if (args.length > 1) {
      startStress();
      Thread.sleep(Long.parseLong(args[1]));
      waitForProgress();
      System.out.println("finished");
      exit();
    }
    // Binds the library's imports and loads libzip.
    allocateWithEachFunction();
    releaseAll();
    new Deflater().end();
    String command = TestProtocol.signalAndWait("READY");
    while (true) {
      Object result = NativeHookScenarios.class.getDeclaredMethod(command).invoke(null);
      command = TestProtocol.signalAndWait(result == null ? "DONE" : "DONE " + result);
    }
  }

  static void allocateWithEachFunction() {
    for (int function = 0; function < BLOCKS.length; function++) {
      BLOCKS[function] = allocate(function, BLOCK_BYTES);
    }
  }

  static void releaseAll() {
    for (int function = 0; function < BLOCKS.length; function++) {
      release(function, BLOCKS[function], BLOCK_BYTES);
    }
  }

  static void allocateDirectBuffer() {
    RETAINED.add(ByteBuffer.allocateDirect(BLOCK_BYTES));
  }

  /** zlib allocates the 32 KiB window inside a JNI critical region, at the first incomplete inflate(). */
  static void leakInflaterWindows() throws Exception {
    byte[] compressed = compress(new byte[1000]);
    for (int i = 0; i < 2000; i++) {
      Inflater inflater = new Inflater();
      RETAINED.add(inflater);
      inflateFirstByte(inflater, compressed);
    }
  }

  static void allocateOnVirtualThread() throws Exception {
    Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
    ((Thread) start.invoke(null, (Runnable) NativeHookScenarios::allocateAfterYield)).join();
  }

  /** Calls malloc and free through the foreign-function API, normally and as critical functions. Needs JDK 22. */
  static void allocateByDowncall() throws Throwable {
    for (boolean isCritical : new boolean[] {false, true}) {
      MethodHandle malloc = linkFunction("malloc", isCritical);
      MethodHandle free = linkFunction("free", isCritical);
      // The loop gets compiled, and only its last block is not freed.
      for (int i = 20_000; i >= 0; i--) {
        long block = (long) malloc.invokeExact(i == 0 || i == 10_000 ? (long) BLOCK_BYTES : 16L);
        block = i == 0 ? block : (long) free.invokeExact(block);
      }
    }
  }

  static void allocateInCompiledCode() {
    for (int i = 0; i < 20_000; i++) {
      release(0, allocateInlined(16), 16);
    }
    allocateInlined(BLOCK_BYTES);
  }

  /** Returns the CPU nanoseconds for one call each of malloc and free, as the mean over 50 ms. */
  static double timeMallocLoop() {
    final int batchCount = 100_000;
    long nanos = 0;
    long count = 0;
    for (; nanos < 50_000_000; count += batchCount) {
      nanos += timeMallocLoop(batchCount);
    }
    return (double) nanos / count;
  }

  /** Starts daemon threads, which still run while the JVM exits. */
  static void startStress() throws Exception {
    String plugin = new File(directory, "libunloadable_plugin.so").getPath();
    Random random = new Random(1);
    for (int i = 0; i < 2; i++) {
      startLoop(() -> churn(random));
    }
    startLoop(() -> {
      synchronized (LOADER_LOCK) {
        if (!runLoaderCheck(plugin, random.nextInt(50) == 0)) {
          throw new IllegalStateException("an allocation function behaved incorrectly");
        }
      }
      Thread.sleep(1);
    });
    startLoop(() -> {
      Inflater inflater = new Inflater();
      inflateFirstByte(inflater, compress(new byte[1000]));
      inflater.end();
      ByteBuffer.allocateDirect(1 << 18);
      if (random.nextInt(50) == 0) {
        System.gc();
      }
    });
    if (!System.getProperty("java.specification.version").matches("1\\.8|1\\d|20")) {
      Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
      startLoop(() -> ((Thread) start.invoke(null, (Runnable) () -> {
        Thread.yield();
        churn(random);
      })).join());
    }
  }

  /** Returns once each stress thread has completed more iterations. */
  static void waitForProgress() throws InterruptedException {
    for (AtomicLong count : ITERATION_COUNTS) {
      for (long end = count.get() + 3; count.get() < end;) {
        Thread.sleep(1);
      }
    }
  }

  /** glibc itself can fail if dlopen or dlclose runs during exit. */
  static void exit() {
    synchronized (LOADER_LOCK) {
      System.exit(EXIT_STATUS);
    }
  }

  /** Links the C function {@code name} with the type (long)long. */
  private static MethodHandle linkFunction(String name, boolean isCritical) throws Exception {
    Class<?> linkerType = findForeignClass("Linker");
    Object linker = linkerType.getMethod("nativeLinker").invoke(null);
    Object lookup = linkerType.getMethod("defaultLookup").invoke(linker);
    Object symbol = findForeignClass("SymbolLookup").getMethod("find", String.class).invoke(lookup, name);
    Object layout = findForeignClass("ValueLayout").getField("JAVA_LONG").get(null);
    Object layouts = Array.newInstance(findForeignClass("MemoryLayout"), 1);
    Array.set(layouts, 0, layout);
    Class<?> descriptorType = findForeignClass("FunctionDescriptor");
    Object descriptor = descriptorType.getMethod("of", findForeignClass("MemoryLayout"), layouts.getClass())
                            .invoke(null, layout, layouts);
    Object options = Array.newInstance(findForeignClass("Linker$Option"), isCritical ? 1 : 0);
    if (isCritical) {
      Array.set(options, 0, findForeignClass("Linker$Option").getMethod("critical", boolean.class).invoke(null, false));
    }
    return (MethodHandle) linkerType
        .getMethod("downcallHandle", findForeignClass("MemorySegment"), descriptorType, options.getClass())
        .invoke(linker, ((Optional<?>) symbol).get(), descriptor, options);
  }

  private static Class<?> findForeignClass(String name) throws ClassNotFoundException {
    return Class.forName("java.lang.foreign." + name);
  }

  private static long allocateInlined(int size) {
    return allocate(0, size);
  }

  private static void allocateAfterYield() {
    Thread.yield();
    allocate(0, BLOCK_BYTES);
  }

  private static byte[] compress(byte[] data) {
    byte[] compressed = new byte[data.length];
    Deflater deflater = new Deflater();
    deflater.setInput(data);
    deflater.finish();
    deflater.deflate(compressed);
    deflater.end();
    return compressed;
  }

  private static void inflateFirstByte(Inflater inflater, byte[] compressed) throws Exception {
    inflater.setInput(compressed);
    inflater.inflate(new byte[1]);
  }

  private static void churn(Random random) {
    int function = random.nextInt(BLOCKS.length);
    int size = 65_536 << random.nextInt(4);
    release(function, allocate(function, size), size);
  }

  private static void startLoop(Task task) {
    AtomicLong count = new AtomicLong();
    ITERATION_COUNTS.add(count);
    TestProtocol.startDaemon("stress", () -> {
      try {
        while (true) {
          task.run();
          count.incrementAndGet();
        }
      } catch (Exception e) {
        e.printStackTrace();
        Runtime.getRuntime().halt(1);
      }
    });
  }
}
