package triage;

import java.util.concurrent.locks.LockSupport;

/** Background allocation that runs concurrently with the failure scenarios. */
final class BackgroundLoad {
  static volatile Object garbage;

  private BackgroundLoad() {}

  static void allocateGarbage(int kibibytes) {
    for (int i = 0; i < kibibytes; i++) {
      garbage = new byte[1000];
    }
  }

  /** Allocates 48 KiB of garbage and sleeps for 1 ms. */
  static void runStep() {
    allocateGarbage(48);
    LockSupport.parkNanos(1_000_000);
  }

  static void runSteps(int count) {
    for (int i = 0; i < count; i++) {
      runStep();
    }
  }

  static int getHeapPercentInKib(int percent) {
    return (int) (Runtime.getRuntime().maxMemory() / 1024 * percent / 100);
  }
}
