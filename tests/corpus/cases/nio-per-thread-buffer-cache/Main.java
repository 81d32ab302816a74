package com.example;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Main {
  private static final int VALUE_BYTES = 1 << 20;

  public static void main(String[] arguments) throws Exception {
    Path store = Paths.get("store.data");
    Files.write(store, new byte[VALUE_BYTES]);
    FileChannel channel = FileChannel.open(store);
    ExecutorService executor = Executors.newFixedThreadPool(300);
    Workload.repeat(8, index -> executor.submit(() -> readValue(channel)).get());
  }

  private static int readValue(FileChannel channel) throws IOException {
    return channel.read(ByteBuffer.allocate(VALUE_BYTES), 0);
  }
}
