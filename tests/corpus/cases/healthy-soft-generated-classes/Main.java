package com.example;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import org.codehaus.janino.ExpressionEvaluator;

public class Main {
  private static final Cache<Integer, ExpressionEvaluator> EVALUATORS = CacheBuilder.newBuilder().softValues().build();

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(200, index -> {
      EVALUATORS.get(index, () -> compileRule(index)).evaluate(new Object[] {index});
      Workload.signalProgress(index, 4000);
    });
  }

  private static ExpressionEvaluator compileRule(int threshold) throws Exception {
    ExpressionEvaluator evaluator = new ExpressionEvaluator();
    evaluator.setParameters(new String[] {"total"}, new Class<?>[] {int.class});
    evaluator.setExpressionType(boolean.class);
    evaluator.cook("total > " + threshold);
    return evaluator;
  }
}
