package com.example;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;

/** Sockets and HTTP requests on the loopback interface. */
final class Loopback {
  private Loopback() {}

  static ServerSocket listen() throws IOException {
    return new ServerSocket(0, 1024, InetAddress.getByName("127.0.0.1"));
  }

  static int findFreePort() throws IOException {
    try (ServerSocket socket = listen()) {
      return socket.getLocalPort();
    }
  }

  static HttpURLConnection openConnection(int port, String path) throws IOException {
    return (HttpURLConnection) URI.create("http://127.0.0.1:" + port + path).toURL().openConnection(Proxy.NO_PROXY);
  }

  /** Sends a GET request and discards the response. Throws for an error status. */
  static void sendRequest(int port, String path) throws IOException {
    try (InputStream response = openConnection(port, path).getInputStream()) {
      byte[] buffer = new byte[1024];
      while (response.read(buffer) >= 0) {
        continue;
      }
    }
  }
}
