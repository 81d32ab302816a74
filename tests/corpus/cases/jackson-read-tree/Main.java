package com.example;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Executors;

public class Main {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  /** An endless JSON array that arrives at about 3 MB/s. */
  static final class Download extends InputStream {
    private static final byte[] ELEMENT =
        ("{\"id\":12345,\"tags\":[\"a\",\"b\"],\"text\":\"" + Workload.createText(0, 200) + "\"},").getBytes();
    private long position = -1;

    @Override
    public int read() {
      if (++position % 60_000 == 0) {
        Workload.sleep(20);
      }
      return position == 0 ? '[' : ELEMENT[(int) ((position - 1) % ELEMENT.length)];
    }
  }

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(8);
    Executors.newSingleThreadExecutor().submit(Main::importCatalog).get();
  }

  private static int importCatalog() throws IOException {
    return MAPPER.readTree(new Download()).size();
  }
}
