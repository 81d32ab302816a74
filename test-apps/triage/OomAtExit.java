package triage;

import java.util.ArrayList;
import java.util.List;

/** The main thread terminates with the heap still full, so the JVM cannot run its shutdown sequence. */
public final class OomAtExit {
  static final List<long[]> RETAINED = new ArrayList<>(1 << 20);

  private OomAtExit() {}

  public static void main(String[] args) {
    while (true) {
      RETAINED.add(new long[16]);
    }
  }
}
