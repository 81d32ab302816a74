package com.example;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

public class Main {
  public static void main(String[] arguments) throws Exception {
    JdbcTemplate template = new JdbcTemplate(
        new DriverManagerDataSource("jdbc:h2:mem:trash;DB_CLOSE_DELAY=-1;LAZY_QUERY_EXECUTION=1"));
    ExecutorService executor = Executors.newSingleThreadExecutor();
    Workload.repeat(20, 160, index -> executor.submit(() -> cleanTrash(template, 500)).get());
    try {
      executor.submit(() -> cleanTrash(template, 10_000_000)).get();
    } catch (ExecutionException error) {
      error.printStackTrace();
    }
    Workload.repeat(20, index -> executor.submit(() -> cleanTrash(template, 500)).get());
  }

  private static int cleanTrash(JdbcTemplate template, int rowCount) {
    return template.queryForList("select x as id, rpad(x, 300, 'x') as location from system_range(1, ?)", rowCount)
        .size();
  }
}
