package com.example;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;

public class Main {
  private static final int MODULE_COUNT = 30;
  private static final String GROUP = "<groupId>corpus</groupId><version>1</version>";

  public static void main(String[] arguments) throws Exception {
    writeProject();
    Workload.startThread("progress", () -> {
      waitForModule(2);
      Workload.signal("warm-up");
      waitForModule(MODULE_COUNT * 2 / 3);
      Workload.signal("load");
    });
    int status = runMaven("-B", "-q", "package");
    if (status != 0) {
      System.exit(status);
    }
    Workload.signal("done");
    Workload.sleep(Long.MAX_VALUE);
  }

  private static void waitForModule(int index) {
    while (!Files.exists(Path.of("module" + index, "target"))) {
      Workload.sleep(100);
    }
  }

  private static void writeProject() throws IOException {
    StringBuilder modules = new StringBuilder();
    for (int index = 0; index < MODULE_COUNT; index++) {
      String name = "module" + index;
      Path sources = Files.createDirectories(Path.of(name, "src/main/java", name));
      for (int type = 0; type < 20; type++) {
        Files.writeString(sources.resolve("Service" + type + ".java"), "package " + name + "; class Service" + type
            + " { long count(java.util.List<String> names) { return names.stream().map(String::trim).count(); } }");
      }
      writePom(Path.of(name), name, "");
      modules.append("<module>" + name + "</module>");
    }
    writePom(Path.of("."), "root", "<packaging>pom</packaging><modules>" + modules + "</modules>");
  }

  private static void writePom(Path directory, String name, String elements) throws IOException {
    Files.writeString(directory.resolve("pom.xml"), "<project><modelVersion>4.0.0</modelVersion>" + GROUP
        + "<artifactId>" + name + "</artifactId>" + elements
        + "<properties><maven.compiler.release>25</maven.compiler.release></properties></project>");
  }

  /** Starts Maven as its mvn script does. */
  private static int runMaven(String... arguments) throws Exception {
    Path home = Path.of(System.getProperty("maven.home"));
    System.setProperty("classworlds.conf", home.resolve("bin/m2.conf").toString());
    System.setProperty("maven.multiModuleProjectDirectory", System.getProperty("user.dir"));
    URL jar = home.resolve("boot").toFile().listFiles((directory, name) -> name.endsWith(".jar"))[0].toURI().toURL();
    ClassLoader loader = new URLClassLoader(new URL[] {jar});
    Thread.currentThread().setContextClassLoader(loader);
    return (Integer) loader.loadClass("org.codehaus.plexus.classworlds.launcher.Launcher")
        .getMethod("mainWithExitCode", String[].class).invoke(null, (Object) arguments);
  }
}
