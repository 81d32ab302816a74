package com.example;

import java.util.Arrays;

/** Pacing, payloads and the markers that the runner waits for. Compiles on JDK 8. */
final class Workload {
  private static final int TICKS_PER_SECOND = 50;
  private static volatile Object lastResponse;

  interface Task {
    void run(int index) throws Exception;
  }

  interface Action {
    void run() throws Exception;
  }

  private Workload() {}

  static void repeat(int ratePerSecond, Task task) throws Exception {
    repeat(ratePerSecond, Integer.MAX_VALUE, task);
  }

  /** Runs {@code task} at most {@code ratePerSecond} times a second. A delay is not followed by a burst. */
  static void repeat(int ratePerSecond, int count, Task task) throws Exception {
    int batchSize = Math.max(1, ratePerSecond / TICKS_PER_SECOND);
    for (int index = 0; index < count;) {
      long deadline = System.nanoTime() + batchSize * 1_000_000_000L / ratePerSecond;
      for (int end = Math.min(count, index + batchSize); index < end; index++) {
        task.run(index);
      }
      sleep((deadline - System.nanoTime()) / 1_000_000);
    }
  }

  static void sleep(long millis) {
    try {
      Thread.sleep(Math.max(0, millis));
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  /** Returns a distinct string of {@code length} characters for each {@code index}. */
  static String createText(long index, int length) {
    char[] characters = new char[length];
    Arrays.fill(characters, 'x');
    String prefix = Long.toString(index);
    prefix.getChars(0, prefix.length(), characters, 0);
    return new String(characters);
  }

  /** Runs {@code action} on a daemon thread. An exception ends the JVM, because the case is then invalid. */
  static void startThread(String name, Action action) {
    Thread thread = new Thread(() -> {
      try {
        action.run();
      } catch (Exception error) {
        error.printStackTrace();
        System.exit(2);
      }
    }, name);
    thread.setDaemon(true);
    thread.start();
  }

  /** Starts requests that allocate 8 MB/s and retain nothing. */
  static void startBackgroundTraffic() {
    startThread("background-traffic", () -> repeat(500, index -> lastResponse = new byte[16_000]));
  }

  /** Serves background traffic for {@code seconds}, and leaves it running. */
  static void runSteadyPhase(int seconds) {
    startBackgroundTraffic();
    sleep(seconds * 1000L);
  }

  static void signal(String marker) {
    System.out.println(marker);
  }

  static void signalAfter(int seconds, String marker) {
    startThread("signal", () -> {
      sleep(seconds * 1000L);
      signal(marker);
    });
  }

  /** Signals the phases of a healthy control as {@code index} reaches 20%, 70% and 100% of {@code count}. */
  static void signalProgress(int index, int count) {
    if (index == count / 5) {
      signal("warm-up");
    } else if (index == count * 7 / 10) {
      signal("load");
    } else if (index == count) {
      signal("done");
    }
  }
}
