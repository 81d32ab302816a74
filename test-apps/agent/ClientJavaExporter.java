package agent;

import common.TestProtocol;
import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;

/** Populates every metric family, then writes the metrics of Prometheus's Java client to a file on each command. */
public final class ClientJavaExporter {
  static final List<Object> RETAINED = new ArrayList<>();
  static volatile Object sink;

  public static void main(String[] args) throws Exception {
    Object builder = loadClientClass("instrumentation.jvm.JvmMetrics").getMethod("builder").invoke(null);
    builder.getClass().getMethod("register").invoke(builder);
    RETAINED.add(ByteBuffer.allocateDirect(3 << 20));
    try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
      RETAINED.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1 << 20));
    }
    for (int i = 0; i < 300 * 1024; i++) {
      sink = new byte[1008];
      if (i % 64 == 0) {
        RETAINED.add(sink);
      }
    }
    System.gc();
    while (true) {
      writeMetrics(new File("client_java.txt"));
      TestProtocol.signalAndWait("WRITTEN");
    }
  }

  static Class<?> loadClientClass(String name) throws ClassNotFoundException {
    return Class.forName("io.prometheus.metrics." + name);
  }

  static void writeMetrics(File file) throws Exception {
    Class<?> registry = loadClientClass("model.registry.PrometheusRegistry");
    Object snapshots = registry.getMethod("scrape").invoke(registry.getField("defaultRegistry").get(null));
    Class<?> writer = loadClientClass("expositionformats.PrometheusTextFormatWriter");
    try (OutputStream out = new FileOutputStream(file)) {
      writer.getMethod("write", OutputStream.class, snapshots.getClass())
          .invoke(writer.getMethod("create").invoke(null), out, snapshots);
    }
  }
}
