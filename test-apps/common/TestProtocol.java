package common;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

/** Synchronizes a test application with its test: markers on stdout, commands on stdin. */
public final class TestProtocol {
  private static final BufferedReader COMMANDS =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  private TestProtocol() {}

  /** Prints {@code marker} and returns the next line of stdin. Exits with status 0 at the end of stdin. */
  public static String signalAndWait(String marker) {
    System.out.println(marker);
    try {
      String command = COMMANDS.readLine();
      if (command == null) {
        System.exit(0);
      }
      return command;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static Thread startDaemon(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  public static void parkForever() {
    while (true) {
      LockSupport.park();
    }
  }
}
