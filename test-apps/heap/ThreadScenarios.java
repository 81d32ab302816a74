package heap;

import common.TestProtocol;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.AbstractMap;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/** State that threads retain, and collections of several kinds. The command "fail" exhausts the heap. */
public final class ThreadScenarios {
  static final int KIB = 1024;

  static final Semaphore ready = new Semaphore(0);
  static final List<Thread> virtualThreads = new ArrayList<>();
  static final ThreadLocal<List<History>> history = ThreadLocal.withInitial(ArrayList::new);
  static final ThreadLocal<Session> currentSession = new ThreadLocal<>();
  static final Set<Session> openSessions = ConcurrentHashMap.newKeySet();
  static final Queue<Message> inbox = new ArrayDeque<>();
  static final List<long[]> pages = new ArrayList<>();
  static final Map<Integer, Message> recentQueue = Collections.synchronizedMap(new LinkedHashMap<Integer, Message>() {
    private static final long serialVersionUID = 1;

    @Override
    protected boolean removeEldestEntry(Map.Entry<Integer, Message> eldest) {
      return size() > 500;
    }
  });

  static ByteBuffer buffer;

  static class Payload {
    final byte[] bytes = new byte[KIB];
  }

  static final class Vector extends Payload {}

  static final class VirtualVector extends Payload {}

  static final class History extends Payload {}

  static final class Entity extends Payload {}

  static final class Message extends Payload {}

  static final class Visit extends Payload {}

  static final class Session implements AutoCloseable {
    final Map<Integer, Entity> entities = new HashMap<>();

    @Override
    public void close() {
      openSessions.remove(this);
    }
  }

  /** The management interface of Server. */
  public interface ServerStatus {
    int getVisitCount();
  }

  static final class Server implements ServerStatus {
    final List<Visit> visits = new ArrayList<>();

    @Override
    public int getVisitCount() {
      return visits.size();
    }
  }

  private static void waitForever() {
    ready.release();
    new Semaphore(0).acquireUninterruptibly();
  }

  private static void handleRequest(int depth) {
    if (depth > 0) {
      handleRequest(depth - 1);
      return;
    }
    List<Vector> vectors = new ArrayList<>();
    while (vectors.size() < 200) {
      vectors.add(new Vector());
    }
    waitForever();
    System.out.println(vectors);
  }

  private static void handleVirtualRequest() {
    List<VirtualVector> vectors = new ArrayList<>();
    while (vectors.size() < 100) {
      vectors.add(new VirtualVector());
    }
    waitForever();
    System.out.println(vectors);
  }

  private static void recordHistory() {
    List<History> entries = history.get();
    while (entries.size() < 100) {
      entries.add(new History());
    }
    waitForever();
    System.out.println(entries);
  }

  private static void loadEntities(Session session) {
    List<Map.Entry<Integer, Entity>> rows = new ArrayList<>();
    for (int id = 0; id < 3000; id++) {
      session.entities.put(id, new Entity());
      rows.add(new AbstractMap.SimpleEntry<>(id, session.entities.get(id)));
    }
    waitForever();
    System.out.println(rows);
  }

  private static void exportEntities() {
    try (Session session = new Session()) {
      currentSession.set(session);
      openSessions.add(session);
      loadEntities(session);
    }
  }

  private static int startThreads() throws Exception {
    for (int i = 0; i < 12; i++) {
      int depth = i;
      TestProtocol.startDaemon("client-" + (char) ('k' + i), () -> handleRequest(depth));
    }
    for (int i = 0; i < 5; i++) {
      TestProtocol.startDaemon("worker-" + (char) ('k' + i), ThreadScenarios::recordHistory);
    }
    TestProtocol.startDaemon("export", ThreadScenarios::exportEntities);
    for (Method start : Thread.class.getMethods()) {
      for (int i = 0; i < 10 && start.getName().equals("startVirtualThread"); i++) {
        Thread thread = (Thread) start.invoke(null, (Runnable) ThreadScenarios::handleVirtualRequest);
        virtualThreads.add(thread);
        while (thread.getState() != Thread.State.WAITING) {
          Thread.yield();
        }
      }
    }
    return 18 + virtualThreads.size();
  }

  /** Allocates 200 frames below this method, none of which is the application's. */
  private static ByteBuffer allocateDeeply(int bytes) {
    Function<Integer, ByteBuffer> allocator = ByteBuffer::allocate;
    for (int i = 0; i < 100; i++) {
      allocator = allocator.compose(Function.identity());
    }
    return allocator.apply(bytes);
  }

  public static void main(String[] args) throws Exception {
    Server server = new Server();
    ManagementFactory.getPlatformMBeanServer()
        .registerMBean(new StandardMBean(server, ServerStatus.class), new ObjectName("heap:type=Server"));
    for (int i = 0; i < 1000; i++) {
      server.visits.add(new Visit());
      inbox.add(new Message());
      recentQueue.put(i, new Message());
    }
    for (int i = 0; i < 4; i++) {
      pages.add(new long[KIB * KIB / Long.BYTES]);
    }
    buffer = allocateDeeply(6 * KIB * KIB);
    ready.acquire(startThreads());
    if (TestProtocol.signalAndWait("READY").equals("fail")) {
      buffer = allocateDeeply(KIB * KIB * KIB);
    }
    System.out.println(server);
  }
}
