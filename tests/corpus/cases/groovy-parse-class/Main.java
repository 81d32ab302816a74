package com.example;

import groovy.lang.GroovyClassLoader;

public class Main {
  private static final GroovyClassLoader LOADER = new GroovyClassLoader();

  public static void main(String[] arguments) throws Exception {
    StringBuilder script = new StringBuilder();
    for (int index = 0; index < 30; index++) {
      script.append("def rule" + index + "(order) { order.total * " + index + " }\n");
    }
    Workload.repeat(50, index -> evaluateRule(script.toString()));
  }

  private static void evaluateRule(String script) {
    LOADER.parseClass(script);
  }
}
