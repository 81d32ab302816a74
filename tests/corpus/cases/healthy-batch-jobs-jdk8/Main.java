package com.example;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

public class Main {
  private static final int BATCH_SIZE = 5000;

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(1, Main::runBatch);
  }

  private static void runBatch(int batchIndex) throws Exception {
    List<String> rows = new ArrayList<>();
    Workload.repeat(1000, BATCH_SIZE, index -> {
      rows.add(Workload.createText(index, 3800));
      Workload.signalProgress(batchIndex * BATCH_SIZE + index, 22_000);
    });
    Collections.sort(rows);
  }
}
