package com.example;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

public class Main {
  static final class ShopServlet extends HttpServlet {
    private final BlockingQueue<HttpSession> activeSessions = new ArrayBlockingQueue<>(1500);

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
      if (activeSessions.remainingCapacity() == 0) {
        activeSessions.remove().invalidate();
      }
      activeSessions.add(request.getSession());
      request.getSession().setAttribute("cart", new byte[16_000]);
      response.getWriter().print(Workload.createText(0, 4000));
    }
  }

  public static void main(String[] arguments) throws Exception {
    int port = EmbeddedTomcat.startServer(new ShopServlet());
    Workload.repeat(200, index -> {
      Loopback.sendRequest(port, "/cart");
      Workload.signalProgress(index, 4000);
    });
  }
}
