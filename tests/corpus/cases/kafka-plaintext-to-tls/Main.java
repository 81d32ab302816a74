package com.example;

import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

public class Main {
  private static final byte[] TLS_ALERT = {0x15, 0x03, 0x03, 0x00, 0x02, 0x02, 0x50};

  public static void main(String[] arguments) throws Exception {
    ServerSocket broker = Loopback.listen();
    Workload.startThread("tls-listener", () -> {
      while (true) {
        try (Socket socket = broker.accept()) {
          socket.getInputStream().read(new byte[1024]);
          socket.getOutputStream().write(TLS_ALERT);
        }
      }
    });
    Workload.runSteadyPhase(4);
    consumeEvents(broker.getLocalPort());
  }

  private static void consumeEvents(int port) {
    Map<String, Object> settings = Map.of("bootstrap.servers", "127.0.0.1:" + port, "group.id", "events");
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of("events"));
    consumer.poll(Duration.ofMinutes(1));
  }
}
