package com.example;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

public class Main {
  static final class AnalyticsClient {
    private final ExecutorService sender =
        new ThreadPoolExecutor(0, 1, 5, TimeUnit.MINUTES, new LinkedBlockingDeque<>());

    void postAsync(int index) {
      Map<String, String> parameters = new HashMap<>();
      for (int parameter = 0; parameter < 20; parameter++) {
        parameters.put("cd" + parameter, Workload.createText(index, 400));
      }
      sender.submit(() -> sendHit(parameters));
    }

    private void sendHit(Map<String, String> parameters) {
      Workload.sleep(parameters.size() / 2);
    }
  }

  public static void main(String[] arguments) throws Exception {
    AnalyticsClient client = new AnalyticsClient();
    Workload.runSteadyPhase(2);
    Workload.repeat(500, client::postAsync);
  }
}
