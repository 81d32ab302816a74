package cli;

import common.TestProtocol;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/** After the first command, fills the heap ("fill") or the JVM's C heap ("intern"), or faults ("segv"). */
public final class CrashScenarios {
  private static final List<Object> RETAINED = new ArrayList<>();

  public static void main(String[] args) throws ReflectiveOperationException {
    String command = TestProtocol.signalAndWait("READY");
    if (command.equals("segv")) {
      writeToUnmappedAddress();
    }
    for (long i = 0; command.equals("intern"); i++) {
      RETAINED.add(Long.toString(i).intern());
    }
    fillHeap();
  }

  private static void fillHeap() {
    while (true) {
      RETAINED.add(new byte[8 << 20]);
    }
  }

  private static void writeToUnmappedAddress() throws ReflectiveOperationException {
    Class<?> unsafe = Class.forName("sun.misc.Unsafe");
    Field instance = unsafe.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    unsafe.getMethod("putLong", long.class, long.class).invoke(instance.get(null), 8L, 0L);
  }
}
