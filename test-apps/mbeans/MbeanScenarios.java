package mbeans;

import common.TestProtocol;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;

/** Runs the commands on stdin. After each, prints READY, the number of MBean servers and the unexported reads. */
public final class MbeanScenarios {
  private static final AtomicLong UNEXPORTED_READ_COUNT = new AtomicLong();
  private static final CountDownLatch RELEASE = new CountDownLatch(1);
  private static final MapMbean FAULTY = new MapMbean("long");
  private static volatile List<byte[]> retained;

  /** Reads counts its own reads. */
  public interface ProbeMBean {
    long getReads();

    long getUnexported();

    String getUnexportedText();

    boolean getHasContextClassLoader();
  }

  private static final class Probe implements ProbeMBean {
    private final AtomicLong readCount = new AtomicLong();

    @Override
    public long getReads() {
      return readCount.incrementAndGet();
    }

    @Override
    public long getUnexported() {
      return UNEXPORTED_READ_COUNT.incrementAndGet();
    }

    @Override
    public String getUnexportedText() {
      return String.valueOf(getUnexported());
    }

    @Override
    public boolean getHasContextClassLoader() {
      return Thread.currentThread().getContextClassLoader() == ClassLoader.getSystemClassLoader();
    }
  }

  private MbeanScenarios() {}

  public static void main(String[] args) throws Exception {
    while (true) {
      String command = TestProtocol.signalAndWait(
          "READY " + MBeanServerFactory.findMBeanServer(null).size() + " " + UNEXPORTED_READ_COUNT);
      if (!command.equals("count_servers")) {
        execute(command, ManagementFactory.getPlatformMBeanServer());
      }
    }
  }

  private static void execute(String command, MBeanServer server) throws Exception {
    ObjectName probeName = new ObjectName("app:type=Probe");
    switch (command) {
      case "register":
        server.registerMBean(new Probe(), probeName);
        FAULTY.getters.put("Value", () -> 1L);
        server.registerMBean(FAULTY, new ObjectName("app:type=Faulty"));
        break;
      case "add_attribute":
        FAULTY.getters.put("Added", () -> 5L);
        break;
      case "unload":
        checkUnregisteredMbeanIsCollected(server, probeName);
        break;
      case "hang":
        FAULTY.getters.put("Value", () -> {
          System.out.println("HANGING");
          RELEASE.await();
          return 2L;
        });
        break;
      case "release":
        RELEASE.countDown();
        break;
      case "exhaust_in_getter":
        FAULTY.getters.put("Value", () -> new long[1 << 28]);
        break;
      case "fill_heap":
        fillHeap();
        break;
      default:
        break;
    }
  }

  private static void checkUnregisteredMbeanIsCollected(MBeanServer server, ObjectName name) throws Exception {
    Probe probe = new Probe();
    server.unregisterMBean(name);
    server.registerMBean(probe, name);
    TestProtocol.signalAndWait("REPLACED");
    server.unregisterMBean(name);
    WeakReference<Probe> reference = new WeakReference<>(probe);
    probe = null;
    while (reference.get() != null) {
      System.gc();
    }
  }

  /** Keeps the heap nearly full until the next command. */
  private static void fillHeap() {
    retained = new ArrayList<>(100000);
    retained.add(new byte[3 << 19]);
    try {
      while (true) {
        retained.add(new byte[4096]);
      }
    } catch (OutOfMemoryError expected) {
      retained.set(0, null);
    }
    TestProtocol.signalAndWait("FULL");
    retained = null;
    System.gc();
  }
}
