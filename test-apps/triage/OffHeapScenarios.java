package triage;

import common.TestProtocol;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;

/** Metaspace, direct memory, thread and native memory scenarios. args[0] names the static method to run. */
public final class OffHeapScenarios {
  static final List<Object> RETAINED = new ArrayList<>();

  /** Defines classes that contain only integer constants. */
  static final class ScriptLoader extends ClassLoader {
    Class<?> compile(String name, int constantCount) throws IOException {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      DataOutputStream out = new DataOutputStream(bytes);
      out.writeLong(0xCAFEBABE_00000034L);
      out.writeShort(5 + constantCount);
      out.writeByte(1);
      out.writeUTF(name);
      out.write(new byte[] {7, 0, 1, 1});
      out.writeUTF("java/lang/Object");
      out.write(new byte[] {7, 0, 3});
      for (int i = 0; i < constantCount; i++) {
        out.writeByte(3);
        out.writeInt(i);
      }
      out.write(new byte[] {0, 0x21, 0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0});
      return defineClass(name, bytes.toByteArray(), 0, bytes.size());
    }
  }

  private OffHeapScenarios() {}

  public static void main(String[] args) throws Exception {
    TestProtocol.startDaemon("stdin-reader", () -> TestProtocol.signalAndWait("STARTED"));
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> Runtime.getRuntime().halt(1));
    OffHeapScenarios.class.getDeclaredMethod(args[0]).invoke(null);
  }

  static void generateClasses() throws IOException {
    ScriptLoader loader = new ScriptLoader();
    for (int i = 0; true; i++) {
      RETAINED.add(loader.compile("Script" + i, 0));
    }
  }

  static void leakLoaders() throws IOException {
    while (true) {
      ScriptLoader loader = new ScriptLoader();
      for (int i = 0; i < 20; i++) {
        loader.compile("Page" + (char) ('A' + i), 2000);
      }
      TestProtocol.startDaemon("reload-timer", TestProtocol::parkForever).setContextClassLoader(loader);
    }
  }

  static void leakDirectBuffers() {
    try {
      while (true) {
        RETAINED.add(ByteBuffer.allocateDirect(256 << 10));
      }
    } catch (OutOfMemoryError e) {
      System.out.println("CAUGHT");
      TestProtocol.parkForever();
    }
  }

  static void fillIoBufferCaches() throws Exception {
    FileChannel file = FileChannel.open(Paths.get("/dev/null"), StandardOpenOption.WRITE);
    ByteBuffer data = ByteBuffer.allocate(2 << 20);
    for (int i = 0; i < 30; i++) {
      TestProtocol.startDaemon("io-" + i, () -> {
        try {
          file.write(data.duplicate());
        } catch (IOException e) {
          throw new IllegalStateException(e);
        }
        TestProtocol.parkForever();
      });
    }
    TestProtocol.parkForever();
  }

  static void leakNettyBuffers() throws Exception {
    Class<?> type = Class.forName("io.netty.buffer.PooledByteBufAllocator");
    Object allocator = type.getField("DEFAULT").get(null);
    Method allocate = type.getMethod("directBuffer", int.class);
    Method release = Class.forName("io.netty.util.ReferenceCounted").getMethod("release");
    for (int i = 0; true; i++) {
      Object buffer = allocate.invoke(allocator, 64 << 10);
      if (i % 100 != 0) {
        release.invoke(buffer);
      }
    }
  }

  static void leakExecutors() {
    while (true) {
      Executors.newSingleThreadExecutor().execute(() -> { });
    }
  }

  /** Allocates 60,000 small native blocks and frees 99% of them. */
  static void fragmentNativeHeap() throws Exception {
    Class<?> type = Class.forName("sun.misc.Unsafe");
    Field instance = type.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    Method allocate = type.getMethod("allocateMemory", long.class);
    Method free = type.getMethod("freeMemory", long.class);
    long[] blocks = new long[60_000];
    for (int i = 0; i < blocks.length; i++) {
      blocks[i] = (Long) allocate.invoke(unsafe, 2000L);
    }
    for (int i = 0; i < blocks.length; i++) {
      if (i % 100 != 99) {
        free.invoke(unsafe, blocks[i]);
      }
    }
    System.out.println("DONE");
    TestProtocol.parkForever();
  }
}
