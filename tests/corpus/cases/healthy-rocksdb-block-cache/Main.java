package com.example;

import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.FlushOptions;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;

public class Main {
  private static final int KEY_COUNT = 16_000;
  private static final int VALUE_BYTES = 16_000;

  public static void main(String[] arguments) throws Exception {
    RocksDB.loadLibrary();
    Options options = new Options().setCreateIfMissing(true).setWriteBufferSize(8 << 20)
        .setTableFormatConfig(new BlockBasedTableConfig().setBlockCache(new LRUCache(192 << 20)));
    RocksDB database = RocksDB.open(options, "database");
    for (int index = 0; index < KEY_COUNT; index++) {
      database.put(createKey(index), new byte[VALUE_BYTES]);
    }
    database.flush(new FlushOptions().setWaitForFlush(true));
    Workload.startBackgroundTraffic();
    Workload.repeat(500, index -> {
      database.get(createKey(index % KEY_COUNT));
      Workload.signalProgress(index, 28_000);
    });
  }

  private static byte[] createKey(int index) {
    return String.format("%08d", index).getBytes();
  }
}
