package agent;

import common.TestProtocol;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Array;

/** Retains a large array of a class whose name is valid in a class file but not in Java source. */
public final class UnusualClassName extends ClassLoader {
  static Object retained;

  public static void main(String[] args) throws IOException {
    // The JVM rejects '[' in a class name.
    byte[] code = generateEmptyClass(Lifecycle.SPECIAL_CHARACTERS.replace("[", ""));
    retained = Array.newInstance(new UnusualClassName().defineClass(null, code, 0, code.length), 2_000_000);
    TestProtocol.signalAndWait("READY");
  }

  static byte[] generateEmptyClass(String name) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0xCAFEBABE);
    out.writeInt(52);
    out.writeShort(5);
    int constantCount = 0;
    for (String type : new String[] {name, "java/lang/Object"}) {
      out.writeByte(1);
      out.writeUTF(type);
      out.writeByte(7);
      out.writeShort(constantCount + 1);
      constantCount += 2;
    }
    // Public, this class, its superclass, and no interfaces, fields, methods or attributes.
    for (int value : new int[] {1, 2, 4, 0, 0, 0, 0}) {
      out.writeShort(value);
    }
    return bytes.toByteArray();
  }
}
