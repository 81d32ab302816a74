package com.example;

import java.util.zip.Deflater;

public class Main {
  private static final byte[] IMAGE = new byte[64_000];
  private static final byte[] OUTPUT = new byte[64_000];

  public static void main(String[] arguments) throws Exception {
    Workload.signalAfter(22, "ready");
    Workload.repeat(100, index -> compressImage());
  }

  private static void compressImage() {
    Deflater deflater = new Deflater();
    deflater.setInput(IMAGE);
    deflater.finish();
    deflater.deflate(OUTPUT);
  }
}
