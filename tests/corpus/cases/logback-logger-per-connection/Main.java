package com.example;

import org.slf4j.LoggerFactory;

public class Main {
  public static void main(String[] arguments) throws Exception {
    Workload.repeat(2000, Main::openConnection);
  }

  private static void openConnection(int index) {
    String name = "rpc.shard" + index % 256 + ".Service[" + Workload.createText(index, 2000) + "]";
    LoggerFactory.getLogger(name).trace("connected");
  }
}
