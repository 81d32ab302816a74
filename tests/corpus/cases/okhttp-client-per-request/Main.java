package com.example;

import java.io.IOException;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

public class Main {
  public static void main(String[] arguments) throws Exception {
    ServerSocket server = Loopback.listen();
    Thread listener = new Thread(() -> serveRequests(server), "remote-server");
    listener.setDaemon(true);
    listener.start();
    Workload.repeat(40, index -> fetchStatus(server.getLocalPort()));
  }

  private static void fetchStatus(int port) throws IOException {
    OkHttpClient client = new OkHttpClient.Builder().proxy(Proxy.NO_PROXY).build();
    try (Response response = client.newCall(new Request.Builder().url("http://127.0.0.1:" + port).build()).execute()) {
      response.body().string();
    }
  }

  /** Closes its own end of each connection, so only the client leaks. */
  private static void serveRequests(ServerSocket server) {
    while (true) {
      try (Socket socket = server.accept()) {
        socket.getInputStream().read(new byte[4096]);
        socket.getOutputStream().write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok".getBytes());
      } catch (IOException error) {
        error.printStackTrace();
        return;
      }
    }
  }
}
