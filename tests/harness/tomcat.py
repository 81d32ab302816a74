"""Debian's Apache Tomcat, with CATALINA_BASE in the test's directory."""

from pathlib import Path
from typing import Any

from harness.jvm import Jvm

CATALINA_HOME = Path("/usr/share/tomcat10")

SERVER_XML = """<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="0"/>
<Engine name="Catalina" defaultHost="localhost" backgroundProcessorDelay="1"><Host name="localhost" appBase="webapps"/>
</Engine></Service></Server>"""

WEB_XML = """<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
<servlet><servlet-name>jsp</servlet-name><servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet>
<servlet-mapping><servlet-name>jsp</servlet-name><url-pattern>*.jsp</url-pattern></servlet-mapping></web-app>"""

PAGE = """<%@ page session="false" %><ul><% for (int i = 0; i < 200; i++) { %>
<li><%= String.format("%d: %s", i, java.util.List.of(request.getRequestURI(), i * i)) %></li><% } %></ul>"""


class Tomcat(Jvm):
    """Serves /page.jsp and any application in `directory`/webapps. `settings` is passed to `Jvm`."""

    def __init__(self, directory: Path, **settings: Any) -> None:
        files = {"conf/server.xml": SERVER_XML, "conf/web.xml": WEB_XML, "webapps/ROOT/page.jsp": PAGE}
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
        (directory / "conf/catalina.properties").write_text(
            f"common.loader={CATALINA_HOME}/lib/*.jar\ntomcat.util.scan.StandardJarScanFilter.jarsToSkip=*.jar\n"
        )
        settings["flags"] = [
            f"-Dcatalina.home={CATALINA_HOME}",
            f"-Dcatalina.base={directory}",
            *settings.get("flags", []),
        ]
        classpath = [CATALINA_HOME / "bin/bootstrap.jar", CATALINA_HOME / "bin/tomcat-juli.jar"]
        super().__init__(directory, "org.apache.catalina.startup.Bootstrap", "start", classpath=classpath, **settings)

    def wait_for_url(self) -> str:
        port = self.expect(r'Starting ProtocolHandler \["http-nio-.*-(\d+)"\]', self.stderr)[1]
        return f"http://127.0.0.1:{port}"
