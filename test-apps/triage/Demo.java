package triage;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A service with a large, constant catalog and a smaller session map that leaks. */
public final class Demo {
  static final List<byte[]> CATALOG = new ArrayList<>();
  static final Map<Long, Session> SESSIONS = new ConcurrentHashMap<>();

  static final class Session {
    final byte[] cart = new byte[4000];
  }

  private Demo() {}

  static void logIn(long token) {
    SESSIONS.put(token, new Session());
  }

  static void handleRequest(long token) {
    logIn(token);
    BackgroundLoad.runStep();
  }

  public static void main(String[] args) {
    for (int i = BackgroundLoad.getHeapPercentInKib(52); i > 0; i -= 2) {
      CATALOG.add(new byte[2030]);
    }
    for (long token = 0; true; token++) {
      handleRequest(token);
    }
  }
}
