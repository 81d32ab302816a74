package agent;

import common.TestProtocol;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.util.HashMap;
import java.util.Map;

/** Runs one round of the workload args[0] for each command. The command is the size of the round. */
public final class BenchmarkWorkload {
  static final Map<Integer, Object> CACHE = new HashMap<>();
  static volatile Object sink;

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < Integer.getInteger("idleThreads", 0); i++) {
      TestProtocol.startDaemon("idle-" + i, TestProtocol::parkForever);
    }
    String marker = "READY";
    while (true) {
      int size = Integer.parseInt(TestProtocol.signalAndWait(marker));
      long start = System.nanoTime();
      runRound(args[0], size);
      marker = "NANOS " + (System.nanoTime() - start);
    }
  }

  static void runRound(String kind, int size) throws Exception {
    switch (kind) {
      case "allocation":
        for (int i = 0; i < size * 1_500_000; i++) {
          sink = new int[8 + (i & 31)];
          if ((i & 63) == 0) {
            CACHE.put(i & 0xFFFFF, sink);
          }
        }
        break;
      case "classes":
        sink = Lifecycle.defineCopies(size * 1000);
        break;
      case "threads":
        for (int i = 0; i < size * 500; i++) {
          TestProtocol.startDaemon("short-lived-" + i, () -> {}).join();
        }
        break;
      case "exceptions":
        for (int i = 0; i < size * 50_000; i++) {
          try {
            Integer.parseInt("x");
          } catch (NumberFormatException e) {
            sink = e;
          }
        }
        break;
      case "virtual-threads":
        VirtualThreads.runThreads(size * 10_000);
        break;
      case "pauses":
        for (int i = 0; i < size * 2000; i++) {
          sink = new byte[256 << 10];
        }
        break;
      case "h2":
        runQueries(size * 10_000);
        break;
      default:
        throw new IllegalArgumentException(kind);
    }
  }

  static void runQueries(int rowCount) throws Exception {
    try (Connection database = DriverManager.getConnection("jdbc:h2:mem:")) {
      database.createStatement().execute("create table item(id int primary key, name varchar)");
      PreparedStatement insert = database.prepareStatement("insert into item values(?1, 'item ' || ?1)");
      PreparedStatement select = database.prepareStatement("select name from item where id = ?");
      for (int i = 0; i < rowCount; i++) {
        insert.setInt(1, i);
        insert.execute();
        select.setInt(1, i / 2);
        select.executeQuery().close();
      }
    }
  }
}
