package agent;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.function.IntFunction;

/** Defines copies of a class whose method allocates, so that its frames appear on sampled stacks. */
final class ClassChurn {
  private static final String NAME = "agent.ClassChurn$Script";
  private static final byte[] CODE = readCode();

  /** Defined once by each ScriptLoader. */
  public static final class Script implements IntFunction<Object> {
    @Override
    public Object apply(int size) {
      return new byte[size];
    }
  }

  static final class ScriptLoader extends ClassLoader {
    Class<?> defineScript() {
      return defineClass(NAME, CODE, 0, CODE.length);
    }
  }

  private ClassChurn() {}

  @SuppressWarnings("unchecked")
  static IntFunction<Object> createScript() throws ReflectiveOperationException {
    return (IntFunction<Object>) new ScriptLoader().defineScript().getConstructor().newInstance();
  }

  private static byte[] readCode() {
    try (InputStream in = ClassChurn.class.getResourceAsStream("ClassChurn$Script.class")) {
      byte[] code = new byte[in.available()];
      new DataInputStream(in).readFully(code);
      return code;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
