package triage;

import common.TestProtocol;

/** Ends on an uncaught exception or, with args[0] "oom", on a full heap; with args[1] "worker", after main returned. */
public final class UncaughtErrors {
  static Object[] chain;

  private UncaughtErrors() {}

  public static void main(String[] args) {
    Runnable body = () -> {
      System.gc();
      TestProtocol.signalAndWait("READY");
      while (args[0].equals("oom")) {
        chain = new Object[] {chain, null, null, null, null, null, null, null, null, null, null, null};
      }
      throw new IllegalStateException("uncaught");
    };
    if (args[1].equals("worker")) {
      new Thread(body, "worker").start();
    } else {
      body.run();
    }
  }
}
