package agent;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Workloads that could increase the agent's memory or pauses. Each line of stdin is a command and a count. */
public final class FootprintScenarios {
  static final List<Object> RETAINED = new ArrayList<>();
  static final Object MONITOR = new Object();
  static volatile Object sink;

  public static void main(String[] args) throws Exception {
    while (true) {
      String[] command = TestProtocol.signalAndWait("READY").split(" ");
      executeCommand(command[0], Integer.parseInt(command[1]));
    }
  }

  static void executeCommand(String command, int count) throws Exception {
    switch (command) {
      case "churn-classes":
        for (int i = 0; i < count; i++) {
          sink = ClassChurn.createScript().apply(16 << 10);
        }
        System.gc();
        break;
      case "leak-arrays":
        leakArrays(ClassChurn.createScript(), count);
        break;
      case "leak-loaders":
        leakLoaders(count);
        break;
      case "park-threads":
        for (int i = 0; i < count; i++) {
          TestProtocol.startDaemon("worker-" + i, TestProtocol::parkForever);
        }
        break;
      case "block-threads":
        synchronized (MONITOR) {
          for (int i = 0; i < count; i++) {
            TestProtocol.startDaemon("worker-" + i, FootprintScenarios::enterMonitor);
          }
          TestProtocol.signalAndWait("BLOCKED");
        }
        break;
      default:
        throw new IllegalArgumentException(command);
    }
  }

  static void leakArrays(IntFunction<Object> script, int count) {
    for (int i = 0; i < count; i++) {
      RETAINED.add(script.apply(4 << 10));
    }
  }

  static void leakLoaders(int count) throws ReflectiveOperationException {
    for (int i = 0; i < count; i++) {
      RETAINED.add(ClassChurn.createScript());
    }
  }

  static void enterMonitor() {
    synchronized (MONITOR) {
      sink = null;
    }
  }
}
