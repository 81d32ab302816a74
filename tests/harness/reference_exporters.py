"""A JVM that runs both the agent and the reference exporter of the agent's naming scheme."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from harness.jdks import Runtime
from harness.jvm import Jvm, http_get
from harness.metrics import Metrics
from harness.paths import list_jars
from harness.ports import reserve_port

NAMING_SCHEMES = ["client_java", "client_java_0", "micrometer", "otel"]

# Exports only JVM metrics, on loopback. The provider list excludes those that query cloud metadata services.
OTEL_AGENT_ENV = {
    "OTEL_JAVA_ENABLED_RESOURCE_PROVIDERS": "io.opentelemetry.sdk.autoconfigure.EnvironmentResourceProvider",
    "OTEL_TRACES_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_METRICS_EXPORTER": "prometheus",
    "OTEL_EXPORTER_PROMETHEUS_HOST": "127.0.0.1",
    "OTEL_INSTRUMENTATION_COMMON_DEFAULT_ENABLED": "false",
    "OTEL_INSTRUMENTATION_RUNTIME_TELEMETRY_ENABLED": "true",
    "OTEL_INSTRUMENTATION_RUNTIME_TELEMETRY_EMIT_EXPERIMENTAL_METRICS": "true",
}


@dataclass(frozen=True)
class ExporterPair:
    jvm: Jvm
    reference_port: int

    def scrape_reference(self) -> Metrics:
        return Metrics(http_get(f"http://127.0.0.1:{self.reference_port}/metrics").decode())

    def collect_garbage(self) -> None:
        self.jvm.send_line()
        self.jvm.expect("READY")

    def start_cpu_load(self) -> None:
        """Starts a thread that spins until the JVM exits, so that CPU usage gauges are nonzero."""
        self.jvm.send_line("spin")
        self.jvm.expect("READY")


@contextlib.contextmanager
def start_with_reference_exporter(
    launch_jvm: Callable[..., Jvm],
    naming_scheme: str,
    runtime: Runtime | None = None,
    options: str = "",
    env: Mapping[str, str] | None = None,
) -> Iterator[ExporterPair]:
    flags = ["-Xms128m", "-Xmx128m", "-XX:MetaspaceSize=128m", "-XX:TieredStopAtLevel=1"]
    with reserve_port() as port:
        if naming_scheme == "otel":
            flags.append(f"-javaagent:{list_jars('otel')[0]}")
            env = {**OTEL_AGENT_ENV, "OTEL_EXPORTER_PROMETHEUS_PORT": str(port), **(env or {})}
        options = f"names={naming_scheme},{options}"
        jvm = launch_jvm(
            "ops.ReferenceExporter",
            naming_scheme,
            port,
            runtime=runtime,
            flags=flags,
            options=options,
            classpath=list_jars(naming_scheme),
            env=env,
        )
        jvm.expect("READY")
        yield ExporterPair(jvm, port)
