package heap;

import common.TestProtocol;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Builds a heap of one shape and size: SHAPE COUNT. */
public final class Shapes {
  static final String SECRET = "secret-marker-51c7";

  static final Map<Long, Session> sessions = new ConcurrentHashMap<>();
  static final Map<Integer, String> entries = new HashMap<>();
  static Link chain;
  static Object root;

  static final class Item {
    final String name;
    Session related;

    Item(String name) {
      this.name = name;
    }
  }

  static final class Session {
    final String name;
    final byte[] token = new byte[64];
    final List<Item> items = new ArrayList<>(4);

    Session(String name) {
      this.name = name;
    }
  }

  static final class Link {
    Link next;
  }

  static final class Vertex {
    Vertex a;
    Vertex b;
    Vertex c;
    Vertex d;
  }

  private static void addSessions(int count) {
    Random random = new Random(1);
    for (long i = sessions.size(), end = i + count; i < end; i++) {
      Session session = new Session("s" + i);
      for (int j = 0; j < 4; j++) {
        session.items.add(new Item("i" + j));
      }
      if (i > 0 && i % 8 == 0) {
        session.items.get(0).related = sessions.get((long) random.nextInt((int) i));
      }
      sessions.put(i, session);
    }
  }

  private static Vertex buildDenseGraph(int count) {
    Random random = new Random(1);
    Vertex[] vertices = new Vertex[count];
    for (int i = 0; i < count; i++) {
      vertices[i] = new Vertex();
    }
    for (int i = 0; i < count; i++) {
      vertices[i].a = vertices[(i + 1) % count];
      vertices[i].b = vertices[random.nextInt(count)];
      vertices[i].c = vertices[random.nextInt(count)];
      vertices[i].d = vertices[random.nextInt(count)];
    }
    return vertices[0];
  }

  private static Object buildDatabase(int rowCount) throws Exception {
    java.sql.Connection connection = java.sql.DriverManager.getConnection("jdbc:h2:mem:shapes");
    try (java.sql.Statement statement = connection.createStatement()) {
      statement.execute("create table orders(id int primary key, customer varchar, total decimal(10, 2), due date)");
      statement.execute("create index on orders(customer)");
      for (int first = 0; first < rowCount; first += 10000) {
        statement.execute("insert into orders select x, 'c' || (x / 7), x / 100.0, date '2020-01-01' + mod(x, 999)"
            + " from system_range(" + first + ", " + (first + 9999) + ")");
      }
    }
    return connection;
  }

  private static void buildShape(String shape, int count) throws Exception {
    if (shape.equals("sessions")) {
      addSessions(count);
    } else if (shape.equals("entries")) {
      for (int i = 0; i < count; i++) {
        entries.put(i, SECRET + i);
      }
    } else if (shape.equals("chain")) {
      for (int i = 0; i < count; i++) {
        Link link = new Link();
        link.next = chain;
        chain = link;
      }
    } else if (shape.equals("array")) {
      Link[] links = new Link[count * 100];
      for (int i = 0; i < links.length; i += 100) {
        links[i] = new Link();
      }
      root = links;
    } else if (shape.equals("list")) {
      List<Integer> list = new LinkedList<>();
      for (int i = 0; i < count; i++) {
        list.add(i);
      }
      root = list;
    } else if (shape.equals("tree")) {
      Map<Integer, int[]> tree = new TreeMap<>();
      for (int i = 0; i < count; i++) {
        tree.put(i, new int[2]);
      }
      root = tree;
    } else {
      root = shape.equals("dense") ? buildDenseGraph(count) : buildDatabase(count);
    }
  }

  public static void main(String[] args) throws Exception {
    buildShape(args[0], Integer.parseInt(args[1]));
    TestProtocol.signalAndWait("READY");
    while (true) {
      TestProtocol.signalAndWait("ALIVE");
    }
  }
}
