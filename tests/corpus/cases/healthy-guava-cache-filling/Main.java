package com.example;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;

public class Main {
  private static final Cache<Integer, String> PAGES = CacheBuilder.newBuilder().maximumSize(14_000).build();

  public static void main(String[] arguments) throws Exception {
    Workload.startBackgroundTraffic();
    Workload.repeat(1000, index -> {
      PAGES.put(index, Workload.createText(index, 4800));
      Workload.signalProgress(index, 25_000);
    });
  }
}
