package mbeans;

import common.TestProtocol;
import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.Future;

/** Starts the server args[0] on loopback, and prints READY once it has data. Files go in the working directory. */
public final class ServerLauncher {
  private static final int MAX_TOPIC_PARTITIONS = 1000;

  private ServerLauncher() {}

  public static void main(String[] args) throws Exception {
    if (args[0].equals("kafka")) {
      startKafka(Integer.parseInt(args[1]));
    } else if (args[0].equals("zookeeper")) {
      startZooKeeper();
    } else {
      startActiveMq();
    }
    System.out.println("READY");
    TestProtocol.parkForever();
  }

  private static void startKafka(int partitionCount) throws Exception {
    Properties properties = new Properties();
    try (InputStream file = new FileInputStream("server.properties")) {
      properties.load(file);
    }
    Class<?> storageTool = Class.forName("kafka.tools.StorageTool");
    String[] format = {"format", "--cluster-id", "jvmwatchjvmwatchjvmwAA", "--config", "server.properties"};
    storageTool.getMethod("execute", String[].class, PrintStream.class).invoke(null, format, System.err);
    Class<?> kafka = Class.forName("kafka.Kafka");
    TestProtocol.startDaemon("kafka", () -> {
      try {
        kafka.getMethod("main", String[].class).invoke(null, (Object) new String[] {"server.properties"});
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(e);
      }
    });
    Properties client = new Properties();
    client.put("bootstrap.servers", properties.getProperty("advertised.listeners"));
    Class<?> adminClass = Class.forName("org.apache.kafka.clients.admin.Admin");
    try (AutoCloseable admin = (AutoCloseable) adminClass.getMethod("create", Properties.class).invoke(null, client)) {
      Method createTopics = adminClass.getMethod("createTopics", Collection.class);
      for (int first = 0; first < partitionCount; first += MAX_TOPIC_PARTITIONS) {
        Object topic = Class.forName("org.apache.kafka.clients.admin.NewTopic")
            .getConstructor(String.class, Optional.class, Optional.class)
            .newInstance(first == 0 ? "orders" : "orders" + first,
                Optional.of(Math.min(partitionCount - first, MAX_TOPIC_PARTITIONS)), Optional.empty());
        ((Future<?>) call(createTopics.invoke(admin, Collections.singleton(topic)), "all")).get();
      }
    }
    client.put("key.serializer", "org.apache.kafka.common.serialization.StringSerializer");
    client.put("value.serializer", client.get("key.serializer"));
    Class<?> recordClass = Class.forName("org.apache.kafka.clients.producer.ProducerRecord");
    try (AutoCloseable producer = (AutoCloseable) Class.forName("org.apache.kafka.clients.producer.KafkaProducer")
        .getConstructor(Map.class).newInstance(client)) {
      for (int partition = 0; partition < Math.min(partitionCount, MAX_TOPIC_PARTITIONS); partition++) {
        producer.getClass().getMethod("send", recordClass).invoke(producer,
            recordClass.getConstructor(String.class, Integer.class, Object.class, Object.class)
                .newInstance("orders", partition, "key", "value"));
      }
    }
  }

  private static void startZooKeeper() throws Exception {
    Class<?> serverClass = Class.forName("org.apache.zookeeper.server.ZooKeeperServer");
    Object server =
        serverClass.getConstructor(File.class, File.class, int.class).newInstance(new File("."), new File("."), 2000);
    Object factory = Class.forName("org.apache.zookeeper.server.ServerCnxnFactory")
        .getMethod("createFactory", InetSocketAddress.class, int.class)
        .invoke(null, new InetSocketAddress("127.0.0.1", 0), 10);
    factory.getClass().getMethod("startup", serverClass).invoke(factory, server);
  }

  private static void startActiveMq() throws Exception {
    Object broker = Class.forName("org.apache.activemq.broker.BrokerService").getConstructor().newInstance();
    broker.getClass().getMethod("setPersistent", boolean.class).invoke(broker, false);
    call(broker, "start");
    Object view = call(broker, "getAdminView");
    view.getClass().getMethod("addQueue", String.class).invoke(view, "orders.new");
    view.getClass().getMethod("addTopic", String.class).invoke(view, "prices");
  }

  private static Object call(Object target, String method) throws ReflectiveOperationException {
    return target.getClass().getMethod(method).invoke(target);
  }
}
