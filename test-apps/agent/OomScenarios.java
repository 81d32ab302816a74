package agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** OutOfMemoryErrors with observable side effects. args[0] names the method to run, and args[1] is its parameter. */
public final class OomScenarios {
  static final List<long[]> RETAINED = new ArrayList<>();
  static volatile Object garbage;
  static volatile int requestLength = 1;

  private OomScenarios() {}

  public static void main(String[] args) throws Throwable {
    try {
      OomScenarios.class.getDeclaredMethod(args[0], int.class).invoke(null, Integer.parseInt(args[1]));
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  static void fillList(List<long[]> list) {
    while (true) {
      list.add(new long[250]);
    }
  }

  static void leak(int idleThreadCount) {
    for (int i = 0; i < idleThreadCount; i++) {
      Thread thread = new Thread(() -> recurseAndPark(20));
      thread.setDaemon(true);
      thread.start();
    }

    fillList(RETAINED);
  }

  static void fillLocalList() {
    fillList(new ArrayList<>());
  }

  static void exitWithStatus(int status) {
    System.exit(status);
  }

  /** Exits while a daemon thread waits, and then makes G1 start marking cycles. */
  static void allocateAfterExit(int delayMillis) {
    Thread thread = new Thread(() -> {
      LockSupport.parkNanos(delayMillis * 1_000_000L);
      while (true) {
        garbage = new byte[12 << 20];
      }
    });
    thread.setDaemon(true);
    thread.start();
    System.exit(7);
  }

  /** Prints the longest time that a failed allocation took, to stderr, in milliseconds. */
  static void catchErrors(int count) {
    long maxNanos = 0;
    for (int i = 0; i < count; i++) {
      long startNanos = System.nanoTime();
      try {
        garbage = new byte[Integer.MAX_VALUE];
      } catch (OutOfMemoryError e) {
        maxNanos = Math.max(maxNanos, System.nanoTime() - startNanos);
        System.out.println(e.getMessage());
      }
    }
    System.err.println("STALL " + maxNanos / 1_000_000);
  }

  static void catchErrorsInLargeHeap(int retainedMib) {
    Object[] chain = null;
    for (long i = 0; i < retainedMib * (1L << 20) / 24; i++) {
      chain = new Object[] {chain};
    }
    garbage = chain;
    catchErrors(1);
  }

  static int allocateInner() {
    garbage = new byte[requestLength];
    return 1;
  }

  static int allocateOuter() {
    return allocateInner() + 1;
  }

  /** With -Xbatch, fails in compiled code that has inlined its callees. */
  static void failInCompiledCode(int iterations) {
    for (int i = 0; i <= iterations; i++) {
      requestLength = 1 + i / iterations * (1 << 30);
      allocateOuter();
    }
  }

  /** The daemon threads start together, and each fills a list that only its stack references. */
  static void startWorkers(int count) {
    CountDownLatch started = new CountDownLatch(1);
    for (int i = 0; i < count; i++) {
      Thread worker = new Thread(() -> {
        while (started.getCount() > 0) {
          LockSupport.parkNanos(20_000_000);
        }
        fillLocalList();
      }, "worker-" + i);
      worker.setDaemon(true);
      worker.start();
    }
    started.countDown();
  }

  /**
   * While the workers fail, stores System.nanoTime() every millisecond in the file "progress", at offset 0. Offset 8
   * gets the time at which stdout, which must be a file, first has the JVM's message. COMMIT_DELAY_MILLIS later, writes
   * "committed" and returns. The loop does not allocate.
   */
  static void commitWhileWorkersFail(int workerCount) throws IOException {
    long delayNanos = Long.parseLong(System.getenv("COMMIT_DELAY_MILLIS")) * 1_000_000;
    ByteBuffer progress =
        new RandomAccessFile("progress", "rw").getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 16);
    RandomAccessFile stdout = new RandomAccessFile(new File("/proc/self/fd/1"), "r");
    FileOutputStream job = new FileOutputStream("committed");
    long messageNanos = 0;
    for (int tick = 0; messageNanos == 0 || System.nanoTime() - messageNanos < delayNanos; tick++) {
      // The first ticks link every call, which allocates.
      if (tick == 2) {
        startWorkers(workerCount);
      }
      if (messageNanos == 0 && stdout.length() > 0) {
        messageNanos = System.nanoTime();
        progress.putLong(8, messageNanos);
      }
      progress.putLong(0, System.nanoTime());
      LockSupport.parkNanos(1_000_000);
    }
    job.write('1');
  }

  static void recurseAndPark(int depth) {
    if (depth > 0) {
      recurseAndPark(depth - 1);
    }
    while (true) {
      LockSupport.park();
    }
  }

  /** Fills the heap with the stacks of parked virtual threads, so that the error occurs while a stack is frozen. */
  static void parkVirtualThreads(int depth) throws ReflectiveOperationException, InterruptedException {
    Runnable task = () -> recurseAndPark(depth);
    for (int i = 0; i < 100_000; i++) {
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
      Thread.sleep(1);
    }
  }
}
