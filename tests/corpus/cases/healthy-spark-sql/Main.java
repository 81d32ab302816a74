package com.example;

import org.apache.spark.sql.SparkSession;

public class Main {
  public static void main(String[] arguments) throws Exception {
    SparkSession session = SparkSession.builder().config("spark.sql.shuffle.partitions", 2).getOrCreate();
    session.range(50_000).selectExpr("id", "id % 100 as customer", "id * 0.5 as total").cache()
        .createOrReplaceTempView("orders");
    session.range(100).selectExpr("id as customer", "id % 7 as region").createOrReplaceTempView("customers");
    Workload.repeat(1, index -> {
      session.sql("select region, sum(total) from orders join customers using (customer) where id > " + index
          + " group by region").collectAsList();
      Workload.signalProgress(index, 10);
    });
  }
}
