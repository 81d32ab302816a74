package heap;

import common.TestProtocol;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * One example of each retention pattern, each with a distinct class. The command "grow" adds records to one holder;
 * "weak" adds weakly reachable objects.
 */
public final class RetentionScenarios {
  static final int KIB = 1024;

  static final Endpoint endpoint = new Endpoint();
  static final Map<Integer, Account> byNumber = new ConcurrentHashMap<>();
  static final List<SoftReference<Cached>> cache = new ArrayList<>();
  static final List<ByteBuffer> buffers = new ArrayList<>();
  static final List<Object> references = new ArrayList<>();
  static final List<Object> parked = new ArrayList<>();
  static final Map<String, Object> services = new HashMap<>();
  static final ExecutorService backlog = Executors.newFixedThreadPool(2, task -> newDaemon(task, "backlog-1"));
  static final ExecutorService pool = Executors.newFixedThreadPool(8, task -> newDaemon(task, "pool-7"));
  static final Semaphore threadsBlocked = new Semaphore(0);
  static final ClassValue<PerClass> perClass = new ClassValue<PerClass>() {
    @Override
    protected PerClass computeValue(Class<?> type) {
      return new PerClass();
    }
  };

  /** A ThreadLocal whose value refers back to its key. */
  static final class Matcher {
    final ThreadLocal<Matcher> self = new ThreadLocal<>();
    final byte[] state = new byte[8 * KIB];
  }

  static final class Endpoint {
    final List<Object> listeners = new ArrayList<>();
    final List<Runnable> removeActions = new ArrayList<>();
  }

  static final class Listener {
    final byte[] state = new byte[2 * KIB];
  }

  static final class Job implements Runnable {
    final byte[] payload = new byte[KIB];

    @Override
    public void run() {
      threadsBlocked.release();
      TestProtocol.parkForever();
    }
  }

  static final class Account {
    final long[] history = new long[128];
  }

  static final class Directory {
    static final Map<String, Account> byName = new HashMap<>();
  }

  static final class Audit {
    final List<Record> records = new ArrayList<>();
  }

  static final class Record {
    final long[] fields = new long[8];
  }

  static final class Cached {
    final byte[] bytes = new byte[64 * KIB];
  }

  static final class OnStack {
    final byte[] bytes = new byte[1024 * KIB];
  }

  static final class OnVirtualStack {
    final byte[] bytes = new byte[16 * KIB];
  }

  static final class PerClass {
    final byte[] bytes = new byte[512 * KIB];
  }

  static final class Garbage {
    final byte[] bytes = new byte[64 * KIB];
  }

  static final class Finalizable {
    final byte[] bytes = new byte[16 * KIB];

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
      threadsBlocked.release();
      TestProtocol.parkForever();
    }
  }

  /** Loaded again by each PluginLoader. */
  public static final class Plugin {
    static final byte[] table = new byte[32 * KIB];
  }

  static final class PluginLoader extends ClassLoader {
    PluginLoader(byte[] code) throws ClassNotFoundException {
      Class.forName(defineClass("heap.RetentionScenarios$Plugin", code, 0, code.length).getName(), true, this);
    }
  }

  private static Thread newDaemon(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    return thread;
  }

  private static void leakThreadLocals() throws InterruptedException {
    CountDownLatch done = new CountDownLatch(400);
    for (int i = 0; i < 400; i++) {
      pool.execute(() -> {
        Matcher matcher = new Matcher();
        matcher.self.set(matcher);
        done.countDown();
      });
    }
    done.await();
  }

  private static void leakLoaders() throws Exception {
    ByteArrayOutputStream code = new ByteArrayOutputStream();
    try (InputStream in = RetentionScenarios.class.getResourceAsStream("RetentionScenarios$Plugin.class")) {
      for (int next = in.read(); next >= 0; next = in.read()) {
        code.write(next);
      }
    }
    for (int i = 0; i < 20; i++) {
      TestProtocol.startDaemon("reloader-" + i, TestProtocol::parkForever)
          .setContextClassLoader(new PluginLoader(code.toByteArray()));
    }
  }

  private static void holdOnStack() {
    OnStack local = new OnStack();
    threadsBlocked.release();
    new Semaphore(0).acquireUninterruptibly();
    System.out.println(local);
  }

  private static void holdOnVirtualStack() {
    OnVirtualStack local = new OnVirtualStack();
    new Semaphore(0).acquireUninterruptibly();
    System.out.println(local);
  }

  private static void parkVirtualThreads() throws Exception {
    for (Method start : Thread.class.getMethods()) {
      for (int i = 0; i < 25 && start.getName().equals("startVirtualThread"); i++) {
        Thread thread = (Thread) start.invoke(null, (Runnable) RetentionScenarios::holdOnVirtualStack);
        parked.add(thread);
        while (thread.getState() != Thread.State.WAITING) {
          Thread.yield();
        }
      }
    }
  }

  private static void addRecords(int count) {
    for (int i = 0; i < count; i++) {
      ((Audit) services.get("audit")).records.add(new Record());
    }
  }

  private static void addGarbage() {
    for (int i = 0; i < 8; i++) {
      references.add(new WeakReference<>(new Garbage()));
      references.add(new PhantomReference<>(new Garbage(), new ReferenceQueue<>()));
    }
  }

  private static void populateHeap() throws Exception {
    leakThreadLocals();
    leakLoaders();
    for (int i = 0; i < 2000; i++) {
      Listener listener = new Listener();
      endpoint.listeners.add(listener);
      endpoint.removeActions.add(() -> endpoint.listeners.remove(listener));
      endpoint.listeners.remove(listener);
      byNumber.put(i, new Account());
      Directory.byName.put(Shapes.SECRET + i, byNumber.get(i));
    }
    for (int i = 0; i < 3002; i++) {
      backlog.execute(new Job());
    }
    for (int i = 0; i < 30; i++) {
      buffers.add(ByteBuffer.allocateDirect(100 * KIB));
      buffers.add(buffers.get(0).slice());
      services.put("service" + i, new StringBuilder(Shapes.SECRET));
      new Finalizable();
    }
    services.put("audit", new Audit());
    addRecords(1000);
    perClass.get(RetentionScenarios.class);
    TestProtocol.startDaemon("stack-holder \u4e16\u754c", RetentionScenarios::holdOnStack);
  }

  public static void main(String[] args) throws Exception {
    populateHeap();
    // Only the first half of the virtual threads goes through a collection.
    parkVirtualThreads();
    System.gc();
    threadsBlocked.acquire(4);
    parkVirtualThreads();
    for (int i = 0; i < 30; i++) {
      cache.add(new SoftReference<>(new Cached()));
    }
    for (String command = TestProtocol.signalAndWait("READY"); ;
        command = TestProtocol.signalAndWait("DONE")) {
      if (command.equals("grow")) {
        addRecords(5000);
      } else {
        addGarbage();
      }
    }
  }
}
