package com.example;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

public class Main {
  private static final MeterRegistry REGISTRY = new SimpleMeterRegistry();

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(2);
    Workload.repeat(6000, Main::recordRequest);
  }

  private static void recordRequest(int index) {
    REGISTRY.counter("server.requests", "method", "GET", "uri", "/orders/" + Workload.createText(index, 400))
        .increment();
  }
}
