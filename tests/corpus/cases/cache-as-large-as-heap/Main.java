package com.example;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.ArrayList;
import java.util.List;

public class Main {
  private static final Cache<Integer, byte[]> LOG_CACHE = Caffeine.newBuilder().maximumWeight(78 << 20)
      .weigher((Integer address, byte[] entry) -> entry.length).executor(Runnable::run).build();

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(10_000, 10_000, Main::appendEntry);
    Workload.repeat(500, 7000, index -> appendEntry(10_000 + index));
    System.out.println(readBatch().size());
  }

  private static void appendEntry(int address) {
    LOG_CACHE.put(address, new byte[8192]);
  }

  private static List<byte[]> readBatch() {
    List<byte[]> batch = new ArrayList<>();
    LOG_CACHE.asMap().values().stream().limit(2000).forEach(entry -> batch.add(entry.clone()));
    return batch;
  }
}
