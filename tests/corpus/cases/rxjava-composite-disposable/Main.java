package com.example;

import io.reactivex.rxjava3.core.Single;
import io.reactivex.rxjava3.disposables.CompositeDisposable;
import java.util.Arrays;

public class Main {
  private static final CompositeDisposable DISPOSABLES = new CompositeDisposable();

  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(2);
    Workload.repeat(600, Main::refreshView);
  }

  private static void refreshView(int index) {
    int[] pixels = new int[2000];
    DISPOSABLES.add(Single.just(index).map(value -> value * 31).subscribe(color -> Arrays.fill(pixels, color)));
  }
}
