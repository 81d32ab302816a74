package com.example;

import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.multipart.DiskFileUpload;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Collections;

public class Main {
  public static void main(String[] arguments) throws Exception {
    // A long path makes each entry larger, so fewer files fill the heap.
    File directory = new File(String.join("/", Collections.nCopies(6, Workload.createText(0, 200))));
    Files.createDirectories(directory.toPath());
    DiskFileUpload.baseDirectory = directory.getPath();
    Workload.repeat(800, Main::receiveUpload);
  }

  private static void receiveUpload(int index) throws IOException {
    DiskFileUpload upload = new DiskFileUpload("file", "photo.jpg", "image/jpeg", null, StandardCharsets.UTF_8, 0);
    upload.setContent(Unpooled.wrappedBuffer(new byte[2048]));
    upload.release();
  }
}
