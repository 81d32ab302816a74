package com.example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

public class Main {
  public static void main(String[] arguments) throws Exception {
    Files.writeString(Path.of("logback.xml"), "<configuration>"
        + "<appender name='tasks' class='ch.qos.logback.classic.sift.SiftingAppender'>"
        + "<discriminator><key>task</key><defaultValue>none</defaultValue></discriminator>"
        + "<sift><appender name='task-${task}' class='ch.qos.logback.core.FileAppender'>"
        + "<file>logs/${task}.log</file><encoder><pattern>%msg%n</pattern></encoder></appender></sift></appender>"
        + "<root level='info'><appender-ref ref='tasks'/></root></configuration>");
    Workload.repeat(40, Main::runTask);
  }

  private static void runTask(int index) throws IOException {
    Files.writeString(Path.of("task.sh"), "echo " + index);
    MDC.put("task", Integer.toString(index));
    LoggerFactory.getLogger(Main.class).info("task finished");
  }
}
