package agent;

import common.TestProtocol;

/** Catches one OutOfMemoryError and keeps running. With the argument "fill", it is that of a full heap. */
public final class CaughtError {
  private CaughtError() {}

  public static void main(String[] args) {
    if (args.length == 0) {
      OomScenarios.catchErrors(1);
    } else {
      TestProtocol.signalAndWait("READY");
      try {
        OomScenarios.fillLocalList();
      } catch (OutOfMemoryError expected) {
        System.gc();
      }
    }
    TestProtocol.signalAndWait("DONE");
  }
}
