package agent;

import common.TestProtocol;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.logging.LogManager;
import javax.management.MBeanServerBuilder;
import javax.management.MBeanServerDelegate;

/** Application behavior that monitoring agents are known to break. args[0] selects the scenario. */
public final class HostScenarios {
  /** A custom log manager, as application servers install. */
  public static final class CustomLogManager extends LogManager {}

  /** Prints a marker when it builds the platform MBean server. */
  public static final class CustomBuilder extends MBeanServerBuilder {
    @Override
    public MBeanServerDelegate newMBeanServerDelegate() {
      System.out.println("custom builder");
      return super.newMBeanServerDelegate();
    }
  }

  static native String describeLibrary();

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "late-settings":
        TestProtocol.signalAndWait("READY");
        System.setProperty("java.util.logging.manager", CustomLogManager.class.getName());
        System.setProperty("javax.management.builder.initial", CustomBuilder.class.getName());
        System.out.println(LogManager.getLogManager().getClass().getSimpleName());
        ManagementFactory.getPlatformMBeanServer();
        System.out.println("threads in main's group: " + Thread.activeCount());
        break;
      case "exit-during-oom":
        exitDuringOom();
        break;
      case "children":
        runChildren(args[1]);
        break;
      case "library":
        System.load(args[1]);
        TestProtocol.signalAndWait(describeLibrary());
        break;
      default:
        throw new IllegalArgumentException(args[0]);
    }
  }

  static void exitDuringOom() throws InterruptedException {
    Object failed = new Object();
    TestProtocol.signalAndWait("READY");
    synchronized (failed) {
      TestProtocol.startDaemon("failing", () -> {
        while (true) {
          try {
            FaultScenarios.chain = new Object[100_000_000];
          } catch (OutOfMemoryError e) {
            synchronized (failed) {
              failed.notify();
            }
          }
        }
      });
      failed.wait();
    }
    System.exit(7);
  }

  /** Runs each command line with a tool from {@code binDirectory}, and prints its output and exit status. */
  static void runChildren(String binDirectory) throws Exception {
    while (true) {
      List<String> command = Arrays.asList(TestProtocol.signalAndWait("NEXT").split(" "));
      command.set(0, binDirectory + "/" + command.get(0));
      Process child = new ProcessBuilder(command).inheritIO().redirectInput(new File("/dev/null")).start();
      System.out.println("status " + child.waitFor());
    }
  }
}
