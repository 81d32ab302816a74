package com.example;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

public class Main {
  private static final int MAX_CHUNKS = 76;
  private static final List<ByteBuffer> CHUNK_POOL = new ArrayList<>();

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(3);
    Workload.repeat(10, MAX_CHUNKS, index -> createChunk());
  }

  private static void createChunk() {
    CHUNK_POOL.add(ByteBuffer.allocate(2 << 20));
  }
}
