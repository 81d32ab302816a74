package com.example;

import java.net.ServerSocket;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Main {
  public static void main(String[] arguments) throws Exception {
    try (ServerSocket broker = Loopback.listen()) {
      Map<String, Object> settings = Map.of("bootstrap.servers", "127.0.0.1:" + broker.getLocalPort());
      Workload.repeat(12, index -> writeBatch(settings));
    }
  }

  private static void writeBatch(Map<String, Object> settings) {
    new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer()).flush();
  }
}
