package com.example;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

public class Main {
  public static void main(String[] arguments) throws Exception {
    JavaSparkContext context = new JavaSparkContext(new SparkConf());
    Workload.repeat(3, 15, index -> context.parallelize(List.of(100, 200), 2).map(Main::groupSpans).collect());
    context.parallelize(List.of(100_000_000), 1).map(Main::groupSpans).collect();
  }

  private static int groupSpans(int spanCount) throws Exception {
    Map<Integer, List<String>> spansByTrace = new HashMap<>();
    try {
      Workload.repeat(50_000, spanCount, index ->
          spansByTrace.computeIfAbsent(index / 100, key -> new ArrayList<>()).add(Workload.createText(index, 400)));
      return spansByTrace.size();
    } finally {
      // Stands for closing a slow connection. After an error, the heap stays full for that long.
      Workload.sleep(spansByTrace.size() > 100 ? 2000 : 0);
      spansByTrace.clear();
    }
  }
}
