package com.example;

import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

public class Main {
  public static void main(String[] arguments) throws Exception {
    ThreadPoolExecutor workers = new ThreadPoolExecutor(80, 80, 0, TimeUnit.SECONDS, new LinkedBlockingDeque<>(),
        task -> new Thread(task, "http-worker"));
    workers.prestartAllCoreThreads();
    Workload.runSteadyPhase(3);
    Workload.repeat(7, index -> workers.submit(() -> updateSystemMetadata(index)).get());
  }

  private static String updateSystemMetadata(int index) throws Exception {
    return Executors.newFixedThreadPool(1).submit(() -> Workload.createText(index, 100)).get();
  }
}
