package com.example;

import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.poi.ss.usermodel.Row;
import org.apache.poi.ss.usermodel.Sheet;
import org.apache.poi.xssf.usermodel.XSSFWorkbook;

public class Main {
  public static void main(String[] arguments) throws Exception {
    ExecutorService executor = Executors.newFixedThreadPool(2);
    Workload.repeat(2, 14, index -> executor.submit(() -> exportGrid(20)).get());
    executor.submit(() -> exportGrid(1_000_000)).get();
  }

  private static int exportGrid(int rowCount) throws IOException {
    try (XSSFWorkbook workbook = new XSSFWorkbook()) {
      Sheet sheet = workbook.createSheet();
      for (int rowIndex = 0; rowIndex < rowCount; rowIndex++) {
        Row row = sheet.createRow(rowIndex);
        for (int column = 0; column < 20; column++) {
          row.createCell(column).setCellValue(rowIndex * 0.5 + column);
        }
      }
      workbook.write(OutputStream.nullOutputStream());
      return rowCount;
    }
  }
}
