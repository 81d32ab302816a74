package com.example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.lucene.store.IOContext;
import org.apache.lucene.store.IndexOutput;
import org.apache.lucene.store.MMapDirectory;

public class Main {
  public static void main(String[] arguments) throws Exception {
    MMapDirectory directory = new MMapDirectory(Path.of("index"));
    try (IndexOutput output = directory.createOutput("_0.dvd", IOContext.DEFAULT)) {
      output.writeLong(1);
    }
    int maxMappings = Integer.parseInt(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
    Workload.runSteadyPhase(2);
    Workload.repeat(maxMappings / 14, index -> readDocValues(directory));
  }

  private static void readDocValues(MMapDirectory directory) throws IOException {
    directory.openInput("_0.dvd", IOContext.DEFAULT).length();
  }
}
