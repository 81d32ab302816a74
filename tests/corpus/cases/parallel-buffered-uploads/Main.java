package com.example;

import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.ServerSocket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Main {
  public static void main(String[] arguments) throws Exception {
    // The server never responds, so every upload stays in progress.
    try (ServerSocket server = Loopback.listen()) {
      Workload.runSteadyPhase(7);
      ExecutorService executor = Executors.newCachedThreadPool();
      Workload.repeat(25, 200, index -> executor.submit(() -> uploadPart(server.getLocalPort())));
      Workload.sleep(60_000);
    }
  }

  private static int uploadPart(int port) throws IOException {
    HttpURLConnection connection = Loopback.openConnection(port, "/parts");
    connection.setDoOutput(true);
    try (OutputStream body = connection.getOutputStream()) {
      byte[] buffer = new byte[8192];
      for (int index = 0; index < 128; index++) {
        body.write(buffer);
      }
    }
    return connection.getResponseCode();
  }
}
