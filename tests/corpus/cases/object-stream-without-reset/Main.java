package com.example;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;

public class Main {
  static final class Command implements Serializable {
    private static final long serialVersionUID = 1;
    private final String key;
    private final byte[] value = new byte[3000];

    Command(String key) {
      this.key = key;
    }
  }

  private static ObjectOutputStream appendLog;

  public static void main(String[] arguments) throws Exception {
    appendLog = new ObjectOutputStream(new BufferedOutputStream(new FileOutputStream("/dev/null")));
    Workload.runSteadyPhase(2);
    Workload.repeat(1500, Main::appendCommand);
  }

  private static void appendCommand(int index) throws IOException {
    appendLog.writeObject(new Command("key" + index));
  }
}
