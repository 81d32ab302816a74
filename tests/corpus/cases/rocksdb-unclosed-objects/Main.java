package com.example;

import org.rocksdb.RocksDB;
import org.rocksdb.WriteBatch;

public class Main {
  public static void main(String[] arguments) throws Exception {
    RocksDB.loadLibrary();
    Workload.startBackgroundTraffic();
    Workload.signalAfter(22, "ready");
    Workload.repeat(200, Main::prepareBatch);
  }

  private static void prepareBatch(int index) throws Exception {
    new WriteBatch().put(("key" + index).getBytes(), new byte[64_000]);
  }
}
