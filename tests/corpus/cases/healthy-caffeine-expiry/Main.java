package com.example;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;

public class Main {
  private static final Cache<Integer, byte[]> TOKENS =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofSeconds(10)).build();

  public static void main(String[] arguments) throws Exception {
    Workload.startBackgroundTraffic();
    Workload.repeat(1000, index -> {
      TOKENS.put(index, new byte[4000]);
      Workload.signalProgress(index, 24_000);
    });
  }
}
