package com.example;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.pdmodel.PDPage;
import org.apache.pdfbox.rendering.PDFRenderer;

public class Main {
  static final class ThumbnailServlet extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
      renderThumbnail(Integer.parseInt(request.getParameter("delay")), response);
    }

    private static void renderThumbnail(int encodingMillis, HttpServletResponse response) throws IOException {
      try (PDDocument document = new PDDocument()) {
        document.addPage(new PDPage());
        BufferedImage image = new PDFRenderer(document).renderImageWithDPI(0, 32);
        Workload.sleep(encodingMillis);
        response.getWriter().print(image.getRGB(0, 0));
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    int port = EmbeddedTomcat.startServer(new ThumbnailServlet());
    Workload.repeat(20, 140, index -> Loopback.sendRequest(port, "/?delay=1"));
    List<Socket> clients = new ArrayList<>();
    Workload.repeat(50, 200, index -> {
      Socket client = new Socket("127.0.0.1", port);
      client.getOutputStream().write("GET /?delay=60000 HTTP/1.0\r\n\r\n".getBytes());
      clients.add(client);
    });
    Workload.sleep(60_000);
  }
}
