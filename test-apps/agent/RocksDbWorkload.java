package agent;

import common.TestProtocol;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Random;

/** Runs one batch of writes and reads on a RocksDB database in the working directory for each line of stdin. */
public final class RocksDbWorkload {
  private static final int OPERATION_COUNT = 5000;
  private static final int KEY_COUNT = 100_000;

  private RocksDbWorkload() {}

  public static void main(String[] args) throws Exception {
    Class<?> type = Class.forName("org.rocksdb.RocksDB");
    type.getMethod("loadLibrary").invoke(null);
    Object database = type.getMethod("open", String.class).invoke(null, "database");
    Method put = type.getMethod("put", byte[].class, byte[].class);
    Method get = type.getMethod("get", byte[].class);
    Random random = new Random(1);
    byte[] value = new byte[400];
    random.nextBytes(value);
    for (String marker = "READY"; true; marker = "DONE") {
      TestProtocol.signalAndWait(marker);
      for (int i = 0; i < OPERATION_COUNT; i++) {
        put.invoke(database, createKey(random), value);
        get.invoke(database, (Object) createKey(random));
      }
    }
  }

  private static byte[] createKey(Random random) {
    return ByteBuffer.allocate(16).putInt(random.nextInt(KEY_COUNT)).array();
  }
}
