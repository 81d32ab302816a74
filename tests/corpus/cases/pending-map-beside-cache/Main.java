package com.example;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

public class Main {
  private static final Cache<Integer, byte[]> PROFILES = Caffeine.newBuilder().maximumSize(7000).build();
  private static final Map<String, PendingResponse> PENDING_RESPONSES = new ConcurrentHashMap<>();

  static final class PendingResponse {
    private final CompletableFuture<String> future = new CompletableFuture<>();
    private final byte[] request = new byte[4000];
  }

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(7000, 7000, Main::loadProfile);
    Workload.repeat(500, index -> {
      loadProfile(7000 + index);
      sendRequest(index);
    });
  }

  private static void loadProfile(int index) {
    PROFILES.put(index, new byte[8000]);
  }

  private static void sendRequest(int index) throws Exception {
    String messageId = "message-" + index;
    PendingResponse response = new PendingResponse();
    PENDING_RESPONSES.put(messageId, response);
    try {
      response.future.get(0, TimeUnit.SECONDS);
      PENDING_RESPONSES.remove(messageId);
    } catch (TimeoutException expected) {
      // The entry is removed only on success.
    }
  }
}
