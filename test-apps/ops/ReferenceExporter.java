package ops;

import com.sun.net.httpserver.HttpServer;
import common.TestProtocol;
import java.io.StringWriter;
import java.io.Writer;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Enumeration;
import java.util.Random;
import java.util.concurrent.Callable;

/**
 * Serves the metrics of the library args[0] on port args[1]; any other args[0] serves nothing. The command "spin"
 * starts a busy thread. Any other command allocates 300 MiB and calls System.gc().
 */
public final class ReferenceExporter {
  static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(3 << 20);
  static final byte[][] LONG_LIVED = new byte[16 * 1024][];
  static volatile Object sink;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("client_java")) {
      serveMetrics(createClientJavaScraper(), args[1]);
    } else if (args[0].equals("client_java_0")) {
      serveMetrics(createClientJava0Scraper(), args[1]);
    } else if (args[0].equals("micrometer")) {
      serveMetrics(createMicrometerScraper(), args[1]);
    }
    Random random = new Random(1);
    while (true) {
      if (TestProtocol.signalAndWait("READY").equals("spin")) {
        TestProtocol.startDaemon("spinner", ReferenceExporter::spinForever);
        continue;
      }
      for (int i = 0; i < 300 * 1024; i++) {
        sink = new byte[1008];
        if (i % 8 == 0) {
          LONG_LIVED[random.nextInt(LONG_LIVED.length)] = (byte[]) sink;
        }
      }
      System.gc();
    }
  }

  static void spinForever() {
    while (true) {
      sink = DIRECT;
    }
  }

  static Callable<String> createClientJavaScraper() throws Exception {
    String prefix = "io.prometheus.metrics.";
    Object builder = Class.forName(prefix + "instrumentation.jvm.JvmMetrics").getMethod("builder").invoke(null);
    builder.getClass().getMethod("register").invoke(builder);
    Class<?> type = Class.forName(prefix + "model.registry.PrometheusRegistry");
    Class<?> format = Class.forName(prefix + "expositionformats.PrometheusTextFormatWriter");
    Object writer = format.getMethod("create").invoke(null);
    return () -> {
      Object snapshots = type.getMethod("scrape").invoke(type.getField("defaultRegistry").get(null));
      return (String) format.getMethod("toDebugString", snapshots.getClass()).invoke(writer, snapshots);
    };
  }

  static Callable<String> createClientJava0Scraper() throws Exception {
    Class.forName("io.prometheus.client.hotspot.DefaultExports").getMethod("initialize").invoke(null);
    Class<?> type = Class.forName("io.prometheus.client.CollectorRegistry");
    Object registry = type.getField("defaultRegistry").get(null);
    Method write = Class.forName("io.prometheus.client.exporter.common.TextFormat")
        .getMethod("write004", Writer.class, Enumeration.class);
    return () -> {
      StringWriter text = new StringWriter();
      write.invoke(null, text, type.getMethod("metricFamilySamples").invoke(registry));
      return text.toString();
    };
  }

  static Callable<String> createMicrometerScraper() throws Exception {
    Class<?> config = Class.forName("io.micrometer.prometheusmetrics.PrometheusConfig");
    Class<?> type = Class.forName("io.micrometer.prometheusmetrics.PrometheusMeterRegistry");
    Object registry = type.getConstructor(config).newInstance(config.getField("DEFAULT").get(null));
    String[] binders = {
      "jvm.JvmMemory", "jvm.JvmGc", "jvm.JvmHeapPressure", "jvm.JvmThread", "jvm.JvmThreadDeadlock", "jvm.ClassLoader",
      "jvm.JvmCompilation", "jvm.JvmInfo", "system.Processor", "system.Uptime", "system.FileDescriptor"
    };
    for (String name : binders) {
      Class<?> binder = Class.forName("io.micrometer.core.instrument.binder." + name + "Metrics");
      binder.getMethod("bindTo", Class.forName("io.micrometer.core.instrument.MeterRegistry"))
          .invoke(binder.getConstructor().newInstance(), registry);
    }
    return () -> (String) type.getMethod("scrape").invoke(registry);
  }

  static void serveMetrics(Callable<String> metrics, String port) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(port)), 0);
    server.createContext("/metrics", exchange -> {
      try {
        byte[] body = metrics.call().getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
      } catch (Exception e) {
        e.printStackTrace();
      } finally {
        exchange.close();
      }
    });
    server.start();
  }
}
