package com.example;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

public class Main {
  private static final ScheduledExecutorService DEADLINE_SCHEDULER = Executors.newScheduledThreadPool(1);

  public static void main(String[] arguments) throws Exception {
    // Cancelled tasks at the head of the queue would be discarded once due; none is due within the run.
    Workload.runSteadyPhase(2);
    Workload.repeat(40_000, Main::startCall);
  }

  private static void startCall(int index) {
    DEADLINE_SCHEDULER.schedule(() -> System.err.println("deadline exceeded: " + index), 1, TimeUnit.HOURS)
        .cancel(false);
  }
}
