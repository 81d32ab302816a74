package agent;

import common.TestProtocol;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/** Conditions under which output is lost or misdirected. args[0] selects the scenario. */
public final class OutputScenarios {
  static final List<FileInputStream> OPEN_FILES = new ArrayList<>();
  static volatile Object sink;

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "caught-oom":
        TestProtocol.signalAndWait("READY");
        catchOutOfMemoryError();
        System.gc();
        TestProtocol.signalAndWait("CAUGHT");
        break;
      case "descriptor-limit":
        TestProtocol.signalAndWait("READY");
        TestProtocol.startDaemon("opener", OutputScenarios::openFilesForever);
        TestProtocol.signalAndWait("OPENING");
        catchOutOfMemoryError();
        TestProtocol.signalAndWait("CAUGHT");
        break;
      case "closed-streams":
        writeUntilStopped();
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
  }

  static void catchOutOfMemoryError() {
    try {
      sink = new long[100_000_000];
    } catch (OutOfMemoryError expected) {
    }
  }

  /** Takes every descriptor that becomes free. */
  static void openFilesForever() {
    while (true) {
      try {
        OPEN_FILES.add(new FileInputStream("/dev/null"));
      } catch (IOException expected) {
        Thread.yield();
      }
    }
  }

  /** Prints to stdout and stderr until the file "stop" exists, then writes "data.txt" across an OutOfMemoryError. */
  static void writeUntilStopped() throws Exception {
    do {
      System.out.println("application output");
      System.err.println("application output");
      Thread.sleep(5);
    } while (!Files.exists(Paths.get("stop")));
    try (FileOutputStream file = new FileOutputStream("data.txt")) {
      catchOutOfMemoryError();
      file.write("data".getBytes(StandardCharsets.UTF_8));
    }
  }
}
