package common;

/** Waits for one command, then returns from main. */
public final class Idle {
  public static void main(String[] args) {
    TestProtocol.signalAndWait("READY");
  }
}
