package com.example;

import jakarta.servlet.http.HttpServlet;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;

/** A Tomcat with one servlet. */
final class EmbeddedTomcat {
  private EmbeddedTomcat() {}

  /** Returns the loopback port on which {@code servlet} serves every path. */
  static int startServer(HttpServlet servlet) throws LifecycleException {
    Tomcat tomcat = new Tomcat();
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    Tomcat.addServlet(tomcat.addContext("", null), "application", servlet).addMapping("/*");
    tomcat.start();
    return tomcat.getConnector().getLocalPort();
  }
}
