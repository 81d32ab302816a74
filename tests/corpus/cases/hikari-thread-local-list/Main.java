package com.example;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

public class Main {
  public static void main(String[] arguments) throws Exception {
    HikariDataSource dataSource = new HikariDataSource();
    dataSource.setJdbcUrl("jdbc:h2:mem:orders");
    dataSource.setMaximumPoolSize(250);
    BlockingQueue<List<Connection>> batches = new ArrayBlockingQueue<>(4);
    for (int index = 0; index < 3; index++) {
      Workload.startThread("completion-" + index, () -> returnConnections(batches));
    }
    Workload.repeat(2000, index -> {
      List<Connection> batch = new ArrayList<>();
      while (batch.size() < 25) {
        batch.add(dataSource.getConnection());
      }
      batches.put(batch);
    });
  }

  private static void returnConnections(BlockingQueue<List<Connection>> batches) throws Exception {
    while (true) {
      for (Connection connection : batches.take()) {
        connection.close();
      }
    }
  }
}
