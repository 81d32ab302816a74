package triage;

import common.TestProtocol;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.zip.Deflater;

/**
 * Leaks or caches the native objects of the library that args[0] names. args[1] is the path of libmalloc_totals.so.
 * Each line of stdin is a command and an amount in MiB, and gets the response "DONE BYTES" with malloc's growth.
 */
public final class NativeScenarios {
  private static final byte[] DATA = new byte[60_000];
  private static final byte[] OUTPUT = new byte[1000];
  private static final long MAX_LEAK_BYTES = 1500L << 20;
  // A cleaner would free some of the libraries' objects if they were unreachable.
  private static final List<AutoCloseable> LEAKED = new ArrayList<>();
  private static final Deque<AutoCloseable> CACHE = new ArrayDeque<>();

  private interface Library {
    AutoCloseable allocate() throws Exception;
  }

  private static Library library;

  private NativeScenarios() {}

  private static native long readMallocBytes();

  public static void main(String[] args) throws Exception {
    library = (Library) NativeScenarios.class.getDeclaredMethod("load" + args[0]).invoke(null);
    library.allocate().close();
    // This enables native access, after which Netty would choose to call malloc as a foreign function.
    System.load(args[1]);
    System.gc();
    String response = "READY";
    while (true) {
      String[] command = TestProtocol.signalAndWait(response).split(" ");
      long startBytes = readMallocBytes();
      NativeScenarios.class.getDeclaredMethod(command[0], long.class).invoke(null, Long.parseLong(command[1]) << 20);
      response = "DONE " + (readMallocBytes() - startBytes);
    }
  }

  /** Closes one object and leaks one, on different lines. */
  private static void handleRequest() throws Exception {
    library.allocate().close();
    LEAKED.add(library.allocate()); // The leak
  }

  static void leak(long bytes) throws Exception {
    for (long endBytes = readMallocBytes() + bytes; readMallocBytes() < endBytes;) {
      handleRequest();
    }
  }

  static void leakEachSecond(long bytes) throws Exception {
    long startNanos = System.nanoTime();
    long startBytes = readMallocBytes();
    while (readMallocBytes() < MAX_LEAK_BYTES) {
      leak(startBytes + bytes * TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos) / 1000
          - readMallocBytes());
      Thread.sleep(50);
    }
  }

  static void fillCache(long bytes) throws Exception {
    for (long endBytes = readMallocBytes() + bytes; readMallocBytes() < endBytes;) {
      CACHE.add(library.allocate());
    }
  }

  static void replaceCacheEntries(long bytes) throws Exception {
    for (long i = 0; i < bytes / DATA.length; i++) {
      CACHE.remove().close();
      CACHE.add(library.allocate());
    }
  }

  static Library loadDeflater() {
    return () -> {
      Deflater deflater = new Deflater();
      deflater.setInput(DATA);
      deflater.deflate(OUTPUT);
      return deflater::end;
    };
  }

  static Library loadRocksDb() throws Exception {
    Class.forName("org.rocksdb.RocksDB").getMethod("loadLibrary").invoke(null);
    Constructor<?> constructor = Class.forName("org.rocksdb.WriteBatch").getConstructor();
    Method put = constructor.getDeclaringClass().getMethod("put", byte[].class, byte[].class);
    return () -> {
      AutoCloseable batch = (AutoCloseable) constructor.newInstance();
      put.invoke(batch, new byte[1], DATA);
      return batch;
    };
  }

  static Library loadZstd() throws Exception {
    Constructor<?> constructor = Class.forName("com.github.luben.zstd.ZstdCompressCtx").getConstructor();
    Method compress = constructor.getDeclaringClass().getMethod("compress", byte[].class);
    return () -> {
      AutoCloseable context = (AutoCloseable) constructor.newInstance();
      compress.invoke(context, (Object) DATA);
      return context;
    };
  }

  static Library loadNetty() throws Exception {
    Class<?> bufferType = Class.forName("io.netty.buffer.ByteBuf");
    Method allocate = Class.forName("io.netty.buffer.Unpooled").getMethod("directBuffer", int.class);
    Method write = bufferType.getMethod("writeBytes", byte[].class);
    Method release = bufferType.getMethod("release");
    return () -> {
      Object buffer = write.invoke(allocate.invoke(null, DATA.length), (Object) DATA);
      return () -> release.invoke(buffer);
    };
  }

  static Library loadForeignMemory() throws Exception {
    Class<?> arenaType = Class.forName("java.lang.foreign.Arena");
    Method create = arenaType.getMethod("ofConfined");
    Method allocate = arenaType.getMethod("allocate", long.class);
    return () -> {
      AutoCloseable arena = (AutoCloseable) create.invoke(null);
      allocate.invoke(arena, (long) DATA.length);
      return arena;
    };
  }
}
