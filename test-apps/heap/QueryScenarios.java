package heap;

import common.TestProtocol;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;

/** Known sizes for the heap queries. With an argument, it instead defines that many classes with one instance each. */
public final class QueryScenarios {
  static final int MIB = 1 << 20;
  static final String SECRET = "secret-marker-93d1";

  public static final List<Object> generated = new ArrayList<>();

  static final Semaphore ready = new Semaphore(0);
  static final List<Ticket> openTickets = new ArrayList<>();
  static final Archive archive = new Archive();
  static final List<Customer> customers = new ArrayList<>();
  static final List<byte[]> images = new ArrayList<>();
  static final List<Thread> threads = new ArrayList<>();
  static final ThreadLocal<long[]> scratch = new ThreadLocal<>();
  static volatile Object sink;

  static final class Ticket {
    final byte[] payload;
    final long[] seatMap;

    Ticket(int id, long[] seatMap) {
      this.payload = ByteBuffer.allocate(1008).putInt(id + 1).array();
      this.seatMap = seatMap;
    }
  }

  static final class Archive {
    final Map<String, Ticket> byCode = new HashMap<>();
  }

  static final class Customer {
    final String country;
    final int[] limits = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    final Set<String> tags = new HashSet<>();
    final List<Object> notes = new ArrayList<>(102);
    final Long balance;

    // None of these is waste.
    final String name;
    final Integer level = 7;
    final List<Object> slots = new ArrayList<>(Collections.nCopies(20, null));

    Customer(int id) {
      country = new String((SECRET + "-land" + id % 10).toCharArray());
      Collections.addAll(notes, SECRET, SECRET);
      balance = 1000L + id;
      name = "customer " + id;
    }
  }

  static final class Discarded {
    final long[] values = new long[126];
  }

  /** The template of the generated classes. */
  static final class Generated0000000 {
    Object state = new int[2];

    static {
      generated.add(new Generated0000000());
    }
  }

  /** A virtual thread cannot unmount while it runs a class initializer. */
  static final class Pinned {
    static {
      waitForever();
    }
  }

  private static void waitForever() {
    ready.release();
    TestProtocol.parkForever();
  }

  private static void parseBody(byte[] request) {
    char[] body = new char[MIB / 2];
    waitForever();
    sink = new Object[] {request, body};
  }

  private static void handleRequest(int bytes) {
    byte[] request = new byte[bytes];
    parseBody(request);
    sink = request;
  }

  private static void handlePinnedRequest() {
    byte[] request = new byte[5 * MIB];
    sink = new Object[] {new Pinned(), request};
  }

  private static void useThreadLocal() {
    scratch.set(new long[2 * MIB / Long.BYTES]);
    waitForever();
  }

  private static void startThreads() throws Exception {
    threads.add(TestProtocol.startDaemon("request-17", () -> handleRequest(6 * MIB)));
    threads.add(TestProtocol.startDaemon("request-18", QueryScenarios::useThreadLocal));
    for (Method start : Thread.class.getMethods()) {
      if (start.getName().equals("startVirtualThread")) {
        threads.add((Thread) start.invoke(null, (Runnable) () -> handleRequest(3 * MIB)));
        threads.get(2).setName("parked-1");
        threads.add((Thread) start.invoke(null, (Runnable) QueryScenarios::handlePinnedRequest));
        threads.get(3).setName("pinned-1");
      }
    }
    ready.acquire(threads.size());
    for (Thread thread : threads) {
      while (thread.getState() != Thread.State.WAITING) {
        Thread.yield();
      }
    }
  }

  private static void addObjects() {
    long[] seatMap = new long[MIB / Long.BYTES];
    for (int id = 0; id < 3000; id++) {
      openTickets.add(new Ticket(id, seatMap));
    }
    for (int id = 3000; id < 4000; id++) {
      archive.byCode.put("code " + id, new Ticket(id, seatMap));
    }
    for (int id = 0; id < 5000; id++) {
      customers.add(new Customer(id));
    }
    for (int i = 0; i < 3; i++) {
      images.add(new byte[200_000]);
    }
    images.get(2)[199_999] = 1;
  }

  static final class GeneratingLoader extends ClassLoader {
    void addInstances(int count) throws IOException, ReflectiveOperationException {
      DataInputStream input =
          new DataInputStream(QueryScenarios.class.getResourceAsStream("QueryScenarios$Generated0000000.class"));
      byte[] bytes = new byte[input.available()];
      input.readFully(bytes);
      String template = new String(bytes, StandardCharsets.ISO_8859_1);
      for (int i = 1; i <= count; i++) {
        bytes = template.replace("0000000", Integer.toString(1_000_000 + i)).getBytes(StandardCharsets.ISO_8859_1);
        Class.forName(defineClass(null, bytes, 0, bytes.length).getName(), true, this);
      }
    }
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      new GeneratingLoader().addInstances(Integer.parseInt(args[0]));
    } else {
      addObjects();
      startThreads();
    }
    while (TestProtocol.signalAndWait("READY").equals("discard")) {
      System.gc();
      for (int i = 0; i < 50_000; i++) {
        sink = new Discarded();
      }
      sink = null;
    }
  }
}
