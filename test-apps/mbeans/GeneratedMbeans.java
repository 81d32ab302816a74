package mbeans;

import common.TestProtocol;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.MBeanServer;
import javax.management.MBeanServerBuilder;
import javax.management.MBeanServerDelegate;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import javax.management.openmbean.CompositeDataSupport;
import javax.management.openmbean.CompositeType;
import javax.management.openmbean.OpenType;
import javax.management.openmbean.SimpleType;
import javax.management.openmbean.TabularDataSupport;
import javax.management.openmbean.TabularType;

/** Registers MBeans with every kind of name and value, from the seed args[0]. They change only in mutate(). */
public final class GeneratedMbeans {
  private static final String[] DOMAINS = {"app", "app.server", "app-2.db"};
  private static final String[] TYPES = {"Pool", "Cache", "request-metrics", "9Lives"};
  private static final String[] NAMES = {"main", "BytesInPerSec", "\"a,b=\\\"c\\\"\"", "caf\u00e9 \ud83d\ude00", "x_y"};
  private static final String[] ATTRIBUTES = {
    "Count", "Value", "99thPercentile", "HTTPRequestCount", "bytes-total", "State", "size_info", "a.b", "Max_Created"
  };
  private static final String[] TEXTS = {"running", "12", " 1e3d ", "v1.2: beta", "two\nlines", "", "0x1p4", "\"q\\"};
  private static final List<ObjectName> REGISTERED = new ArrayList<>();
  private static Random random;
  private static int nextId;
  private static volatile int generation;

  /** An enum constant with a body has another class than its enum. */
  public enum Phase {
    IDLE,
    BUSY,
    SPECIAL {}
  }

  /** For a Standard MBean and an MXBean. */
  public interface Statistics {
    long getCount();

    double getMeanRate();

    boolean isActive();

    String getState();

    Phase getPhase();

    Date getStartTime();

    int[] getSizes();

    int getFailing();

    MemoryUsage getUsage();

    Map<String, Map<String, Long>> getTotals();
  }

  /** Hides the JDK's implementation of the server, as some application servers do. */
  public static final class WrappingBuilder extends MBeanServerBuilder {
    @Override
    public MBeanServer newMBeanServer(String domain, MBeanServer outer, MBeanServerDelegate delegate) {
      MBeanServer server = super.newMBeanServer(domain, outer, delegate);
      return (MBeanServer) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {MBeanServer.class},
          (proxy, method, arguments) -> method.invoke(server, arguments));
    }
  }

  private GeneratedMbeans() {}

  public static void main(String[] args) throws Exception {
    random = new Random(Long.parseLong(args[0]));
    for (int i = 0; i < 40; i++) {
      register(createName());
    }
    System.out.println("READY");
    TestProtocol.parkForever();
  }

  /** Changes the values, and replaces two MBeans. */
  public static void mutate() throws Exception {
    generation++;
    for (int i = 0; i < 2; i++) {
      ManagementFactory.getPlatformMBeanServer().unregisterMBean(REGISTERED.remove(random.nextInt(REGISTERED.size())));
      register(createName());
    }
  }

  private static <T> T choose(Random source, T[] choices) {
    return choices[source.nextInt(choices.length)];
  }

  private static ObjectName createName() throws Exception {
    String name = random.nextInt(4) == 0 ? "" : ",name=" + choose(random, NAMES);
    return new ObjectName(choose(random, DOMAINS) + ":type=" + choose(random, TYPES) + name + ",id=" + nextId++);
  }

  private static void register(ObjectName name) throws Exception {
    Object mbean = random.nextInt(3) == 0 ? createStandardMbean() : createDynamicMbean();
    ManagementFactory.getPlatformMBeanServer().registerMBean(mbean, name);
    REGISTERED.add(name);
  }

  private static Object createDynamicMbean() {
    boolean isScalar = random.nextBoolean();
    MapMbean mbean = new MapMbean(isScalar ? "double" : "java.lang.Object");
    for (int i = 0; i < 6; i++) {
      int kind = random.nextInt(isScalar ? 9 : 15);
      long seed = random.nextLong();
      Callable<Object> getter = () -> createValue(kind, new Random(seed + 7919L * generation));
      mbean.getters.put(choose(random, ATTRIBUTES), getter);
    }
    return mbean;
  }

  private static Object createStandardMbean() throws Exception {
    long seed = random.nextLong();
    Statistics statistics = new RandomStatistics(seed);
    return random.nextBoolean() ? statistics : new StandardMBean(statistics, Statistics.class, true);
  }

  private static Object createValue(int kind, Random source) throws Exception {
    switch (kind) {
      case 0:
        return source.nextInt(20);
      case 1:
        return source.nextLong() >>> 1 + source.nextInt(63);
      case 2:
        return choose(source, new Double[] {0.25, 1e7, 1e-5, Double.NaN, Double.POSITIVE_INFINITY, 12.0});
      case 3:
        return choose(source, new Number[] {0.1f, new BigDecimal("1E+3"), new AtomicLong(7), (byte) 3});
      case 4:
        return source.nextBoolean();
      case 5:
        return choose(source, TEXTS);
      case 6:
        return new Date(source.nextInt(1 << 30) * 1001L);
      case 7:
        return source.nextBoolean() ? Phase.IDLE : Phase.BUSY;
      case 8:
        return createValue(source.nextInt(6), source);
      case 9:
        return Optional.ofNullable(source.nextBoolean() ? source.nextInt(9) : null);
      case 10:
        return choose(source, new Object[] {'c', Phase.SPECIAL, new ArrayList<String>(), new long[] {1}});
      case 11:
        return createRow(source, "k");
      default:
        return createTable(source, kind == 12);
    }
  }

  private static CompositeDataSupport createRow(Random source, Object key) throws Exception {
    String[] items = {"id", "Value", "hitCount", "State"};
    OpenType<?> keyType = key instanceof String ? SimpleType.STRING : ((CompositeDataSupport) key).getCompositeType();
    CompositeType type = new CompositeType("Row", "A row", items, items,
        new OpenType<?>[] {keyType, SimpleType.INTEGER, SimpleType.LONG, SimpleType.STRING});
    return new CompositeDataSupport(type, items, new Object[] {key, source.nextInt(20), 5L, choose(source, TEXTS)});
  }

  private static Object createTable(Random source, boolean hasCompositeKey) throws Exception {
    TabularDataSupport table = null;
    for (int i = source.nextInt(2); i < 3; i++) {
      CompositeDataSupport row = createRow(source, hasCompositeKey ? createRow(new Random(1), "k" + i) : "k" + i);
      if (table == null) {
        table = new TabularDataSupport(new TabularType("Rows", "Rows", row.getCompositeType(), new String[] {"id"}));
      }
      table.put(row);
    }
    return table;
  }

  /** Makes RandomStatistics a Standard MBean. */
  public interface RandomStatisticsMBean extends Statistics {}

  private static final class RandomStatistics implements RandomStatisticsMBean {
    private final long seed;

    RandomStatistics(long seed) {
      this.seed = seed;
    }

    private Random createRandom() {
      return new Random(seed + 7919L * generation);
    }

    @Override
    public long getCount() {
      return createRandom().nextInt(200);
    }

    @Override
    public double getMeanRate() {
      return createRandom().nextDouble();
    }

    @Override
    public boolean isActive() {
      return createRandom().nextBoolean();
    }

    @Override
    public String getState() {
      return choose(createRandom(), TEXTS);
    }

    @Override
    public Phase getPhase() {
      return createRandom().nextBoolean() ? Phase.IDLE : Phase.BUSY;
    }

    @Override
    public Date getStartTime() {
      return new Date(1700000000123L);
    }

    @Override
    public int[] getSizes() {
      return new int[] {1};
    }

    @Override
    public int getFailing() {
      throw new UnsupportedOperationException();
    }

    @Override
    public MemoryUsage getUsage() {
      return new MemoryUsage(1, getCount(), 300, 400);
    }

    @Override
    public Map<String, Map<String, Long>> getTotals() {
      return Collections.singletonMap("outer", Collections.singletonMap("inner" + generation % 2, getCount()));
    }
  }
}
