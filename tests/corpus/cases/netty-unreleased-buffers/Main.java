package com.example;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.PooledByteBufAllocator;

public class Main {
  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(2);
    Workload.repeat(800, Main::encodePacket);
  }

  private static byte[] encodePacket(int index) {
    ByteBuf buffer = PooledByteBufAllocator.DEFAULT.directBuffer(8192);
    return ByteBufUtil.getBytes(buffer.writeInt(index).writeZero(1000));
  }
}
