"""JVM flags that load third-party agents. None of the agents opens an outbound connection."""

import zipfile
from pathlib import Path

from harness.paths import list_jars

JFR_FLAGS = ["-XX:StartFlightRecording=settings=default", "-Xlog:jfr+startup=off"]
DEBUGGER_FLAGS = ["-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0"]


def get_opentelemetry_flags(port: int) -> list[str]:
    """Serves the agent's runtime metrics in Prometheus format on loopback `port`."""
    settings = {
        "traces.exporter": "none",
        "logs.exporter": "none",
        "metrics.exporter": "prometheus",
        "exporter.prometheus.host": "127.0.0.1",
        "exporter.prometheus.port": port,
        "java.enabled.resource.providers": "io.opentelemetry.instrumentation.resources.ProcessRuntimeResourceProvider",
    }
    return [f"-javaagent:{list_jars('otel')[0]}", *(f"-Dotel.{key}={value}" for key, value in settings.items())]


def extract_async_profiler(directory: Path) -> str:
    """Returns the path of the library."""
    with zipfile.ZipFile(list_jars("async_profiler")[0]) as jar:
        return jar.extract("linux-x64/libasyncProfiler.so", directory)


def prepare_async_profiler(directory: Path) -> list[str]:
    """Extracts async-profiler into `directory` and enables live object sampling."""
    return [f"-agentpath:{extract_async_profiler(directory)}=start,event=alloc,live,quiet,file=/dev/null"]
