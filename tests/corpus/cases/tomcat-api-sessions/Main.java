package com.example;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.List;

public class Main {
  static final class ApiServlet extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) {
      request.getSession().setAttribute("privileges", loadPrivileges());
    }

    private static List<String> loadPrivileges() {
      List<String> privileges = new ArrayList<>();
      for (int index = 0; index < 100; index++) {
        privileges.add(Workload.createText(index, 120));
      }
      return privileges;
    }
  }

  public static void main(String[] arguments) throws Exception {
    int port = EmbeddedTomcat.startServer(new ApiServlet());
    Workload.repeat(250, index -> Loopback.sendRequest(port, "/patients"));
  }
}
