package com.example;

import java.awt.image.BufferedImage;
import java.io.IOException;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.pdmodel.PDPage;
import org.apache.pdfbox.pdmodel.common.PDRectangle;
import org.apache.pdfbox.rendering.PDFRenderer;

public class Main {
  public static void main(String[] arguments) throws Exception {
    Workload.repeat(10, 50, index -> flattenPage(PDRectangle.A6));
    try {
      flattenPage(new PDRectangle(7200, 7200));
    } catch (OutOfMemoryError error) {
      error.printStackTrace();
    }
    Workload.repeat(10, index -> flattenPage(PDRectangle.A6));
  }

  private static BufferedImage flattenPage(PDRectangle size) throws IOException {
    try (PDDocument document = new PDDocument()) {
      document.addPage(new PDPage(size));
      return new PDFRenderer(document).renderImageWithDPI(0, 150);
    }
  }
}
