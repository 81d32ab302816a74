"""The monitors under comparison, and functions that measure their cost."""

import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import third_party_agents
from harness.jvm import Jvm
from harness.paths import TEST_APPS, list_jars
from harness.ports import find_free_port


@dataclass(frozen=True)
class Monitor:
    name: str
    flags: Sequence[str] = ()
    port: int | None = None
    options: str | None = field(default=None, kw_only=True)

    @property
    def serves_metrics(self) -> bool:
        return self.port is not None or self.options is not None

    def build_settings(self, flags: Sequence[str] = ()) -> dict[str, Any]:
        return {"flags": [*self.flags, *flags], "options": self.options}

    def start(
        self, directory: Path, main_class: str, *arguments: object, flags: Sequence[str] = (), **settings: Any
    ) -> Jvm:
        jvm = Jvm(directory, main_class, *arguments, **self.build_settings(flags), **settings)
        if self.port:
            jvm.port = self.port
        return jvm


NO_AGENT = Monitor("no agent")
JVMWATCH = Monitor("jvmwatch", options="")
EMPTY_AGENT = Monitor("empty JVMTI agent", [f"-agentpath:{TEST_APPS / 'libempty_agent.so'}"])


def create_jmx_exporter(directory: Path) -> Monitor:
    """Configures jmx_exporter for JVM metrics only."""
    config = directory / "jmx_exporter.yml"
    config.write_text('excludeObjectNames: ["*:*"]\n')
    [jar] = (jar for jar in list_jars("jmx_exporter") if jar.name == "jmx_prometheus_javaagent.jar")
    port = find_free_port()
    return Monitor("jmx_exporter", [f"-javaagent:{jar}=127.0.0.1:{port}:{config}"], port)


def create_opentelemetry_agent() -> Monitor:
    port = find_free_port()
    return Monitor("OpenTelemetry agent", third_party_agents.get_opentelemetry_flags(port), port)


def create_peers(directory: Path) -> list[Monitor]:
    """Returns the third-party monitors, with jmx_exporter first."""
    jfr, profiler = (
        Monitor("JFR", third_party_agents.JFR_FLAGS),
        Monitor("async-profiler", third_party_agents.prepare_async_profiler(directory)),
    )
    return [create_jmx_exporter(directory), create_opentelemetry_agent(), jfr, profiler]


def read_cpu_seconds(jvm: Jvm) -> float:
    """Returns the process's CPU time at nanosecond resolution. The clock ID is that of clock_getcpuclockid()."""
    return time.clock_gettime((~jvm.pid << 3) | 2)


def read_resident_mib(jvm: Jvm) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{jvm.pid}/status").read_text())[0]) / 1024


def format_with_spread(values: Sequence[float], digits: int = 1) -> str:
    """Formats the median and half the interquartile range."""
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:.{digits}f} ± {(high - low) / 2:.{digits}f}"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
