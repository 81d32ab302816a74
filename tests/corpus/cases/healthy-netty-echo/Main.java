package com.example;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

public class Main {
  static final class EchoHandler extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      context.writeAndFlush(message);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Channel server = new ServerBootstrap().group(new MultiThreadIoEventLoopGroup(4, NioIoHandler.newFactory()))
        .channel(NioServerSocketChannel.class).childHandler(new ChannelInitializer<Channel>() {
          @Override
          protected void initChannel(Channel channel) {
            channel.pipeline().addLast(new EchoHandler());
          }
        }).bind("127.0.0.1", 0).sync().channel();
    int port = ((InetSocketAddress) server.localAddress()).getPort();
    List<Socket> clients = new ArrayList<>();
    Workload.repeat(500, index -> {
      if (index % 10 == 0 && clients.size() < 300) {
        clients.add(new Socket("127.0.0.1", port));
      }
      Socket client = clients.get(index % clients.size());
      client.getOutputStream().write(new byte[2000]);
      client.getInputStream().readNBytes(2000);
      Workload.signalProgress(index, 10_000);
    });
  }
}
