package com.example;

import javax.script.Invocable;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;

public class Main {
  public static void main(String[] arguments) throws Exception {
    StringBuilder script = new StringBuilder("var steps = [];");
    for (int index = 0; index < 400; index++) {
      script.append("steps.push(function(node) { return { x: node.x * " + index
          + " % 97, y: Math.abs(node.y - 1) }; });");
    }
    script.append("function layOut() { var node = { x: 1, y: 2 }; for each (var step in steps) node = step(node); }");
    ScriptEngine engine = new ScriptEngineManager().getEngineByName("nashorn");
    engine.eval(script.toString());
    Workload.signalAfter(15, "ready");
    Workload.repeat(100, index -> ((Invocable) engine).invokeFunction("layOut"));
  }
}
