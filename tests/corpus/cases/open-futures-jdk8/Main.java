package com.example;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

public class Main {
  static final class MessagingService {
    private final Map<Integer, String> routingTable = new HashMap<>();
    private final List<CompletableFuture<byte[]>> openFutures = new ArrayList<>();

    void loadRoutes() {
      for (int index = 0; index < 18_000; index++) {
        routingTable.put(index, Workload.createText(index, 1000));
      }
    }

    void sendAndReceive(int index) {
      CompletableFuture<byte[]> future = new CompletableFuture<>();
      openFutures.add(future);
      future.completeExceptionally(new TimeoutException("no response to " + Workload.createText(index, 1000)));
    }
  }

  private static final MessagingService SERVICE = new MessagingService();

  public static void main(String[] arguments) throws Exception {
    SERVICE.loadRoutes();
    Workload.repeat(500, index -> {
      SERVICE.sendAndReceive(index);
      Workload.createText(index, 5000);
    });
  }
}
