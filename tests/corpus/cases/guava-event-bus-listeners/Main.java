package com.example;

import com.google.common.eventbus.EventBus;
import com.google.common.eventbus.Subscribe;

public class Main {
  private static final EventBus EVENT_BUS = new EventBus();

  static final class OrderView {
    private final long[] rows = new long[2000];

    @Subscribe
    void onOrderChanged(Integer orderId) {
      rows[0] = orderId;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(2);
    Workload.repeat(300, Main::openView);
  }

  private static void openView(int index) {
    EVENT_BUS.register(new OrderView());
    if (index % 100 == 0) {
      EVENT_BUS.post(index);
    }
  }
}
