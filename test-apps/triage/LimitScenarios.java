package triage;

import common.TestProtocol;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.channels.Selector;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Exhausts descriptors, mappings or the code cache. Each line of stdin is a command: "ACTION [KIND] [COUNT]". */
public final class LimitScenarios {
  private static final List<AutoCloseable> OPENED = new ArrayList<>();
  private static final List<Object> RETAINED = new ArrayList<>();
  private static final String ARCHIVE_NAME = "archive.zip";

  private static FileChannel mappedChannel;
  private static int archiveCount;

  private LimitScenarios() {}

  public static void main(String[] args) throws Exception {
    try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(ARCHIVE_NAME))) {
      archive.putNextEntry(new ZipEntry("entry"));
    }
    mappedChannel = FileChannel.open(Paths.get(ARCHIVE_NAME));
    String status = "READY";
    while (true) {
      String[] words = TestProtocol.signalAndWait(status).split(" ");
      try {
        runCommand(words);
        status = "DONE";
      } catch (IOException error) {
        if (words[0].equals("leak-uncaught")) {
          throw error;
        }
        status = "CAUGHT " + error.getMessage();
      }
    }
  }

  static void runCommand(String[] words) throws Exception {
    switch (words[0]) {
      case "leak":
      case "leak-uncaught":
        leakHandles(words[1], words.length > 2 ? Integer.parseInt(words[2]) : Integer.MAX_VALUE);
        break;
      case "fill-pool":
        fillPool(words[1], Integer.parseInt(words[2]));
        break;
      case "churn":
        for (int i = Integer.parseInt(words[2]); i > 0; i--) {
          openHandle(words[1]).close();
        }
        break;
      case "release":
        for (AutoCloseable handle : OPENED) {
          handle.close();
        }
        OPENED.clear();
        break;
      case "compile-classes":
        compileClasses(Integer.parseInt(words[1]));
        break;
      default:
        throw new IllegalArgumentException("unknown action " + words[0]);
    }
  }

  static void leakHandles(String kind, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      if (kind.equals("mapping")) {
        RETAINED.add(mappedChannel.map(FileChannel.MapMode.READ_ONLY, 0, 1));
      } else {
        OPENED.add(openHandle(kind));
      }
    }
  }

  static void fillPool(String kind, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      OPENED.add(openHandle(kind));
    }
  }

  static AutoCloseable openHandle(String kind) throws IOException {
    switch (kind) {
      case "stream":
        return new FileInputStream(ARCHIVE_NAME);
      case "channel":
        return FileChannel.open(Paths.get(ARCHIVE_NAME));
      case "directory":
        return Files.list(Paths.get("."));
      case "socket":
        return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
      case "selector":
        return Selector.open();
      case "pipe":
        return Pipe.open().source();
      case "process":
        return new ProcessBuilder("cat").start()::destroy;
      case "archive":
        // ZipFile objects on one file share a descriptor.
        return new ZipFile(Files.copy(Paths.get(ARCHIVE_NAME), new File(++archiveCount + ".zip").toPath()).toFile());
      default:
        throw new IllegalArgumentException("unknown kind " + kind);
    }
  }

  /** Under -Xbatch and a low compile threshold, each copy of the class is compiled while it runs. */
  static void compileClasses(int classCount) throws IOException, ReflectiveOperationException {
    String path = Formula.class.getResource("LimitScenarios$Formula.class").getPath();
    byte[] classFile = Files.readAllBytes(Paths.get(path));
    for (int i = 0; i < classCount; i++) {
      Class<?> type = new FormulaLoader().define(classFile);
      IntUnaryOperator formula = (IntUnaryOperator) type.getConstructor().newInstance();
      RETAINED.add(formula);
      for (int value = 0; value < 300; value++) {
        formula.applyAsInt(value);
      }
    }
  }

  public static final class Formula implements IntUnaryOperator {
    @Override
    public int applyAsInt(int value) {
      List<Object> terms = new ArrayList<>();
      terms.add(new StringBuilder().append(value).append(':').append(value >> 1).reverse());
      terms.add(new StringBuilder().append(value).append(';').append(value >> 2).reverse());
      terms.add(new StringBuilder().append(value).append(',').append(value >> 3).reverse());
      return terms.size();
    }
  }

  static final class FormulaLoader extends ClassLoader {
    Class<?> define(byte[] classFile) {
      return defineClass(null, classFile, 0, classFile.length);
    }
  }
}
