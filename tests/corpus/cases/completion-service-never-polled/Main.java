package com.example;

import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Executors;

public class Main {
  static final class SegmentConsumer {
    private final CompletionService<List<String>> completionService =
        new ExecutorCompletionService<>(Executors.newFixedThreadPool(4));

    void submitSegment(int index) {
      completionService.submit(() -> writeSegment(index));
    }

    private static List<String> writeSegment(int index) {
      return List.of(Workload.createText(index, 5000), Workload.createText(index, 5000));
    }
  }

  private static final SegmentConsumer CONSUMER = new SegmentConsumer();

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(3);
    Workload.repeat(500, 10_000, CONSUMER::submitSegment);
    Workload.signal("ready");
    Workload.repeat(500, CONSUMER::submitSegment);
  }
}
