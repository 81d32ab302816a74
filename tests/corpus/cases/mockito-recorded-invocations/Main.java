package com.example;

import org.mockito.MockMakers;
import org.mockito.Mockito;

public class Main {
  public interface PriceService {
    int getPrice(String product);
  }

  static final class Checkout {
    private final PriceService prices =
        Mockito.mock(PriceService.class, Mockito.withSettings().mockMaker(MockMakers.SUBCLASS));

    void priceOrder(int index) {
      prices.getPrice(Workload.createText(index, 1000));
    }
  }

  private static final Checkout CHECKOUT = new Checkout();

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(3000, CHECKOUT::priceOrder);
  }
}
