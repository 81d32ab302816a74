package com.example;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;

public class Main {
  @Entity(name = "Experiment")
  @Table(name = "experiments")
  public static class Experiment {
    @Id
    private long id;
    private String definition;
  }

  public static void main(String[] arguments) throws Exception {
    String url = "jdbc:h2:mem:experiments;DB_CLOSE_DELAY=-1;LAZY_QUERY_EXECUTION=1";
    // The rows of a view stand for a table on a database server: they occupy no heap until they are fetched.
    try (Connection connection = DriverManager.getConnection(url)) {
      connection.createStatement().execute("create view experiments as "
          + "select x as id, rpad(x, 600, 'x') as definition from system_range(1, 10000000)");
    }
    SessionFactory factory = new Configuration().addAnnotatedClass(Experiment.class)
        .setProperty("hibernate.connection.url", url).buildSessionFactory();
    ExecutorService executor = Executors.newFixedThreadPool(4);
    Workload.repeat(50, 400, index -> executor.submit(() -> loadFirstPage(factory)).get());
    executor.submit(() -> loadAllExperiments(factory)).get();
  }

  private static int loadFirstPage(SessionFactory factory) {
    try (Session session = factory.openSession()) {
      return session.createQuery("from Experiment", Experiment.class).setMaxResults(50).getResultList().size();
    }
  }

  private static int loadAllExperiments(SessionFactory factory) {
    try (Session session = factory.openSession()) {
      return session.createQuery("from Experiment", Experiment.class).getResultList().size();
    }
  }
}
