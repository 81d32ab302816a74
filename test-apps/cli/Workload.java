package cli;

import common.TestProtocol;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Runs each argument and then each command as "ACTION:AMOUNT". AMOUNT is in MiB, or a count for gc and loaders. */
public final class Workload {
  private static final int MIB = 1 << 20;
  private static final int CHUNK_BYTES = 1024;
  private static final List<Object> RETAINED = new ArrayList<>();
  private static volatile Object sink;

  public static void main(String[] args) {
    try {
      for (String step : args) {
        runStep(step);
      }
    } catch (OutOfMemoryError e) {
      RETAINED.clear();
    }
    while (true) {
      runStep(TestProtocol.signalAndWait("READY"));
    }
  }

  private static void runStep(String step) {
    String action = step.split(":")[0];
    int amount = Integer.parseInt(step.split(":")[1]);
    // Objects in this 12 MiB window are promoted from a small young generation, then become garbage.
    Object[] window = new Object[action.equals("promote") ? 12 * MIB / CHUNK_BYTES : 1];
    for (int i = 0; i < amount; i++) {
      switch (action) {
        case "gc":
          System.gc();
          break;
        case "humongous":
          sink = new byte[MIB];
          break;
        case "loaders":
          ClassLoader loader = new URLClassLoader(new URL[0]);
          RETAINED.add(
              Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (proxy, method, values) -> null));
          break;
        case "direct":
          RETAINED.add(ByteBuffer.allocateDirect(MIB));
          break;
        default:
          for (int j = 0; j < MIB / CHUNK_BYTES; j++) {
            byte[] chunk = new byte[CHUNK_BYTES - 16];
            sink = window[(i * (MIB / CHUNK_BYTES) + j) % window.length] = chunk;
            if (action.equals("retain")) {
              RETAINED.add(chunk);
            }
          }
      }
    }
  }
}
