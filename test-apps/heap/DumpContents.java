package heap;

import common.TestProtocol;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/** Retains a value of every type in instance fields, static fields and arrays. */
public final class DumpContents {
  static final List<Object> values = new ArrayList<>();
  static long staticLong = -1234567890123L;
  static WeakReference<Object> weak = new WeakReference<>(new Garbage());

  static final class Garbage {}

  static class Base {
    int shadowed = 1;
    double doubleValue = 2.5;
  }

  static final class Derived extends Base {
    int shadowed = 2;
    boolean booleanValue = true;
    byte byteValue = -3;
    char charValue = 'é';
    short shortValue = -300;
    float floatValue = 1.5f;
    long longValue = 1L << 40;
    String text = new StringBuilder("secret-marker-").append("世界").toString();
    String latin1Text = new StringBuilder("secret-marker-").append(51).toString();
    boolean[] booleans = {true, false};
    char[] chars = {'a', 'é'};
    short[] shorts = {1, -2};
    int[] ints = {3, -4};
    float[] floats = {0.5f};
    double[] doubles = {-0.25};
    long[] longs = new long[300_001];
    Item[][] matrix = {{new Item(), null}, {}};
  }

  static final class Item {}

  public static void main(String[] args) throws Exception {
    Derived derived = new Derived();
    for (int i = 0; i < derived.longs.length; i++) {
      derived.longs[i] = i * 1_000_003L;
    }
    values.add(derived);
    for (int i = 0; i < 150_000; i++) {
      values.add(new Item());
    }
    Base local = new Base();
    TestProtocol.signalAndWait("READY");
    TestProtocol.signalAndWait("ALIVE");
    System.out.println(local);
  }
}
