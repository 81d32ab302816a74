package agent;

import common.TestProtocol;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** Loads and unloads args[0] classes, and starts and joins args[0] threads. One thread name has special characters. */
public final class Lifecycle {
  static final String SPECIAL_CHARACTERS = "a\"b\\c\n<script>\u001b[2J\u0000\uD83D\uDE00\uD800";

  /** Defined once by each DisposableLoader. */
  public static final class Payload {}

  static final class DisposableLoader extends ClassLoader {
    Class<?> definePayload(byte[] code) {
      return defineClass("agent.Lifecycle$Payload", code, 0, code.length);
    }
  }

  public static void main(String[] args) throws Exception {
    int count = Integer.parseInt(args[0]);
    TestProtocol.signalAndWait("READY");
    Class<?>[] classes = defineCopies(count);
    for (int i = 0; i < count; i++) {
      TestProtocol.startDaemon("short-lived-" + i, () -> {}).join();
    }
    for (int i = 0; i < 3; i++) {
      TestProtocol.startDaemon("pool-7-worker-" + i, TestProtocol::parkForever);
    }
    TestProtocol.startDaemon(SPECIAL_CHARACTERS, TestProtocol::parkForever);
    TestProtocol.signalAndWait("LOADED");
    Arrays.fill(classes, null);
    for (int i = 0; i < 20 && ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() < count; i++) {
      System.gc();
    }
    TestProtocol.signalAndWait("UNLOADED");
  }

  static Class<?>[] defineCopies(int count) throws IOException, ClassNotFoundException {
    byte[] code;
    try (InputStream in = Lifecycle.class.getResourceAsStream("Lifecycle$Payload.class")) {
      code = new byte[in.available()];
      new DataInputStream(in).readFully(code);
    }
    Class<?>[] classes = new Class<?>[count];
    for (int i = 0; i < count; i++) {
      DisposableLoader loader = new DisposableLoader();
      classes[i] = loader.definePayload(code);
      // The JVM reports the load again for a loader that delegates.
      Class.forName(classes[i].getName(), false, new ClassLoader(loader) {});
    }
    return classes;
  }
}
