package mbeans;

import common.TestProtocol;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A Java agent that runs jmx_exporter's collector in any application. Its argument is the directory of the collector's
 * jars. It answers each command on stdin with "DONE" or "FAILED":
 *
 * <ul>
 *   <li>"collect CONFIG OUTPUT" writes one scrape to OUTPUT, and prints the CPU nanoseconds and bytes that it took
 *   <li>"allocated" prints the bytes that jvmwatch's MBean thread has allocated
 *   <li>"call CLASS METHOD" calls a static method
 * </ul>
 */
public final class ReferenceCollector {
  private static final Map<String, Object> REGISTRIES = new HashMap<>();
  private static ClassLoader loader;

  private ReferenceCollector() {}

  public static void premain(String directory) throws Exception {
    List<URL> jars = new ArrayList<>();
    for (File jar : new File(directory).listFiles((parent, name) -> name.endsWith(".jar"))) {
      jars.add(jar.toURI().toURL());
    }
    // Isolated, because servers have their own version of SnakeYAML.
    loader = new URLClassLoader(jars.toArray(new URL[0]), ClassLoader.getSystemClassLoader().getParent());
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    TestProtocol.startDaemon("reference", () -> commands.lines().forEach(ReferenceCollector::respond));
  }

  private static void respond(String command) {
    try {
      System.out.println("DONE " + execute(command.split(" ")));
    } catch (Exception e) {
      System.out.println("FAILED " + (e instanceof InvocationTargetException ? e.getCause() : e));
    }
  }

  private static String execute(String[] words) throws Exception {
    if (words[0].equals("call")) {
      return String.valueOf(Class.forName(words[1]).getMethod(words[2]).invoke(null));
    }
    com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    if (words[0].equals("allocated")) {
      long bytes = 0;
      for (ThreadInfo info : threads.getThreadInfo(threads.getAllThreadIds())) {
        if (info != null && info.getThreadName().equals("jvmwatch-mbeans")) {
          bytes += threads.getThreadAllocatedBytes(info.getThreadId());
        }
      }
      return String.valueOf(bytes);
    }
    @SuppressWarnings("deprecation") // threadId() needs JDK 19
    long threadId = Thread.currentThread().getId();
    Object registry = getRegistry(words[1]);
    long startNanos = threads.getCurrentThreadCpuTime();
    long startBytes = threads.getThreadAllocatedBytes(threadId);
    Object snapshots = registry.getClass().getMethod("scrape").invoke(registry);
    String cost = (threads.getCurrentThreadCpuTime() - startNanos) + " "
        + (threads.getThreadAllocatedBytes(threadId) - startBytes);
    Object writer =
        loadClass("metrics.expositionformats.PrometheusTextFormatWriter").getMethod("create").invoke(null);
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    writer.getClass().getMethod("write", OutputStream.class, snapshots.getClass()).invoke(writer, text, snapshots);
    Files.write(Paths.get(words[2]), text.toByteArray());
    return cost;
  }

  private static Object getRegistry(String configPath) throws Exception {
    if (!REGISTRIES.containsKey(configPath)) {
      Object registry = loadClass("metrics.model.registry.PrometheusRegistry").getConstructor().newInstance();
      Object collector = loadClass("jmx.JmxCollector").getConstructor(File.class).newInstance(new File(configPath));
      collector.getClass().getMethod("register", registry.getClass()).invoke(collector, registry);
      REGISTRIES.put(configPath, registry);
    }
    return REGISTRIES.get(configPath);
  }

  private static Class<?> loadClass(String name) throws ClassNotFoundException {
    return loader.loadClass("io.prometheus." + name);
  }
}
