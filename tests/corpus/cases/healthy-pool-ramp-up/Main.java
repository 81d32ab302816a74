package com.example;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Main {
  private static final ThreadLocal<byte[]> BUFFERS = ThreadLocal.withInitial(() -> new byte[200_000]);

  public static void main(String[] arguments) throws Exception {
    HikariDataSource dataSource = new HikariDataSource();
    dataSource.setJdbcUrl("jdbc:h2:mem:orders");
    dataSource.setMinimumIdle(1);
    dataSource.setMaximumPoolSize(30);
    ExecutorService workers = Executors.newFixedThreadPool(150);
    Workload.startBackgroundTraffic();
    Workload.repeat(15, index -> {
      workers.execute(() -> handleRequest(dataSource, Math.min(index, 150) * 10));
      Workload.signalProgress(index, 300);
    });
  }

  private static void handleRequest(HikariDataSource dataSource, int queryMillis) {
    try (Connection connection = dataSource.getConnection(); Statement statement = connection.createStatement()) {
      statement.execute("select " + BUFFERS.get().length);
      Workload.sleep(queryMillis);
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
  }
}
