package com.example;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.ServerSocket;

public class Main {
  public static void main(String[] arguments) throws Exception {
    try (ServerSocket receiver = Loopback.listen()) {
      Channel channel = new Bootstrap().group(new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory()))
          .channel(NioSocketChannel.class).handler(new ChannelInboundHandlerAdapter())
          .connect(receiver.getLocalSocketAddress()).sync().channel();
      Workload.runSteadyPhase(2);
      Workload.repeat(800, index -> publishMessage(channel));
    }
  }

  private static void publishMessage(Channel channel) {
    channel.writeAndFlush(channel.alloc().directBuffer(8192).writeZero(8192));
  }
}
