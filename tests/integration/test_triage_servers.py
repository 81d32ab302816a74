"""Leaks injected into Tomcat and Spring Boot applications."""

import contextlib
import itertools
import json
import os
import subprocess

from harness.cli import run_cli_json
from harness.jdks import get_jdk
from harness.jvm import http_get
from harness.paths import list_jars
from harness.process import wait_until
from harness.tomcat import CATALINA_HOME, Tomcat

EXIT_ON_OOM = "-XX:+ExitOnOutOfMemoryError"

LISTENER = """package shop;
public class Starter implements jakarta.servlet.ServletContextListener {
  static final java.util.List<byte[]> TEMPLATES = new java.util.ArrayList<>();
  public void contextInitialized(jakarta.servlet.ServletContextEvent event) {
    for (int i = 0; i < 3000; i++) TEMPLATES.add(new byte[2000]);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> TEMPLATES.clear()));
    System.out.println("deployed");
  }
}"""

WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
<listener><listener-class>shop.Starter</listener-class></listener></web-app>"""

SERVICE = """package shop;
@org.springframework.boot.autoconfigure.SpringBootApplication
@org.springframework.web.bind.annotation.RestController
public class Service {
  final java.util.List<byte[]> auditTrail = new java.util.Vector<>();
  @org.springframework.web.bind.annotation.GetMapping("/order")
  public String order() {
    for (int i = 0; i < 50; i++) auditTrail.add(new byte[2000]);
    return "ok";
  }
  public static void main(String[] args) { org.springframework.boot.SpringApplication.run(Service.class, args); }
}"""


def compile_java(directory, name, source, classpath):
    directory.mkdir(parents=True)
    (directory / f"{name}.java").write_text(source)
    options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-d", directory, "-cp", ":".join(map(str, classpath))]
    subprocess.run([get_jdk().get_tool("javac"), *options, directory / f"{name}.java"], check=True)


def test_tomcat_redeployment_leak_reports_shutdown_hook(tmp_path):
    web_inf = tmp_path / "webapps/shop/WEB-INF"
    compile_java(web_inf / "classes", "Starter", LISTENER, [CATALINA_HOME / "lib/servlet-api.jar"])
    (web_inf / "web.xml").write_text(WEB_XML)
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/context.xml").write_text("<Context><WatchedResource>WEB-INF/web.xml</WatchedResource></Context>")
    with Tomcat(tmp_path, flags=["-Xmx48m", EXIT_ON_OOM, "-XX:TieredStopAtLevel=1"]) as tomcat:
        modification_times = itertools.count(10, 10)

        def redeploy_and_check_exit():
            os.utime(web_inf / "web.xml", (0, next(modification_times)))
            return tomcat.popen.poll() is not None

        wait_until(redeploy_and_check_exit, "Tomcat to run out of heap")
        assert tomcat.wait() == 3
    report = run_cli_json("report", tomcat.output_directory)
    assert report["verdict"] == "VERDICT_LEAK", tomcat.stderr.text[-3000:]
    assert "ApplicationShutdownHooks" in json.dumps(report["suspects"][0]["path"]), tomcat.stderr.text[-3000:]
    assert "contextInitialized" in json.dumps(report["suspects"][0]["allocation_stacks"])


def test_spring_boot_leak_reports_controller_field(launch_jvm, tmp_path):
    compile_java(tmp_path / "service", "Service", SERVICE, list_jars("spring_boot"))
    flags = ["-Xmx48m", EXIT_ON_OOM, "-XX:TieredStopAtLevel=1", "-Dserver.address=127.0.0.1", "-Dserver.port=0"]
    jvm = launch_jvm("shop.Service", flags=flags, classpath=[tmp_path / "service", *list_jars("spring_boot")])
    port = jvm.expect(r"Tomcat started on port (\d+)")[1]

    def send_requests_and_check_exit():
        with contextlib.suppress(OSError):
            for _ in range(10):
                http_get(f"http://127.0.0.1:{port}/order")
        return jvm.popen.poll() is not None

    wait_until(send_requests_and_check_exit, "the service to run out of heap")
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert report["verdict"] == "VERDICT_LEAK", jvm.stderr.text
    assert "auditTrail" in report["suspects"][0]["holder"], jvm.stderr.text
    assert "order" in [frame["method"] for frame in report["suspects"][0]["allocation_stacks"][0]["frames"]]
