package com.example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import kafka.Kafka;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Main {
  private static final int RECORD_COUNT = 20_000;

  public static void main(String[] arguments) throws Exception {
    String address = "127.0.0.1:" + Loopback.findFreePort();
    startBroker(address, "127.0.0.1:" + Loopback.findFreePort());
    Workload.startThread("consumer", () -> consumeRecords(address));
    Map<String, Object> settings = Map.of("bootstrap.servers", address, "linger.ms", 20);
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    Workload.repeat(1000, index -> {
      String topic = "orders-" + index % Math.min(4, 1 + index / 1000);
      producer.send(new ProducerRecord<>(topic, "key" + index, Workload.createText(index, 1000)));
    });
  }

  private static void startBroker(String address, String controllerAddress) throws IOException {
    Files.write(Path.of("server.properties"), List.of("process.roles=broker,controller", "node.id=1",
        "listeners=PLAINTEXT://" + address + ",CONTROLLER://" + controllerAddress,
        "controller.listener.names=CONTROLLER", "controller.quorum.voters=1@" + controllerAddress,
        "log.dirs=kafka-logs", "num.partitions=8", "log.cleaner.dedupe.buffer.size=16777216",
        "offsets.topic.replication.factor=1", "offsets.topic.num.partitions=4", "group.initial.rebalance.delay.ms=0"));
    StorageTool.execute(new String[] {"format", "-t", Uuid.randomUuid().toString(), "-c", "server.properties"},
        System.out);
    Workload.startThread("broker", () -> Kafka.main(new String[] {"server.properties"}));
  }

  private static void consumeRecords(String address) {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "group.id", "billing", "auto.offset.reset", "earliest",
            "metadata.max.age.ms", 1000);
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of("orders-0", "orders-1", "orders-2", "orders-3"));
    int recordCount = 0;
    while (true) {
      for (int remaining = consumer.poll(Duration.ofSeconds(1)).count(); remaining > 0; remaining--) {
        Workload.signalProgress(recordCount++, RECORD_COUNT);
      }
    }
  }
}
