"""Applications that perform a fixed amount of work per command."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.jdks import Jdk, Runtime
from harness.jvm import Jvm
from harness.paths import list_jars
from harness.tomcat import Tomcat
from monitors import Monitor

HEAP_FLAGS = ["-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch"]
TIME, LATENCY = "Elapsed time", "p99 latency"

Costs = dict[str, float]


@dataclass(frozen=True)
class Workload:
    name: str
    start: Callable[[Monitor], Jvm]
    run_round: Callable[[Jvm, int], tuple[Costs, int]]  # Maps a size to the costs and the number of work units
    warm_up_rounds: int = 3


def start_application(
    directory: Path, kind: str, runtime: Jdk | Runtime, flags: Sequence[str], monitor: Monitor
) -> Jvm:
    jvm = monitor.start(
        directory, "agent.BenchmarkWorkload", kind, runtime=runtime, flags=flags, classpath=list_jars("h2")
    )
    jvm.expect("READY")
    return jvm


def run_round(jvm: Jvm, size: int) -> tuple[Costs, int]:
    jvm.send_line(str(size))
    return {TIME: int(jvm.expect(r"NANOS (\d+)")[1])}, 1


def create_workload(directory: Path, kind: str, jdk: Jdk, flags: Sequence[str] = ()) -> Workload:
    return Workload(kind, partial(start_application, directory, kind, jdk, [*HEAP_FLAGS, *flags]), run_round)


def create_tomcat_workload(directory: Path, jdk: Jdk) -> Workload:
    """Each round requests a JSP page for 1 s, over 4 connections per unit of size."""
    pages = {}

    def start(monitor: Monitor) -> Jvm:
        server = Tomcat(Path(tempfile.mkdtemp(dir=directory)), runtime=jdk, **monitor.build_settings(HEAP_FLAGS))
        pages[server.pid] = server.wait_for_url() + "/page.jsp"
        return server

    def run_load(server: Jvm, size: int) -> tuple[Costs, int]:
        output = subprocess.check_output(["wrk", "-t1", f"-c{4 * size}", "-d1s", "-L", pages[server.pid]], text=True)
        [(p99, unit)] = re.findall(r"99%\s+([\d.]+)(\w+)", output)
        [rate] = re.findall(r"Requests/sec:\s+([\d.]+)", output)
        costs = {TIME: 1 / max(1, float(rate)), LATENCY: float(p99) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit]}
        return costs, max(1, int(re.findall(r"(\d+) requests in", output)[0]))

    return Workload("Tomcat", start, run_load, warm_up_rounds=10)


def create_platform_thread_workloads(directory: Path, jdk: Jdk) -> list[Workload]:
    kinds = ("h2", "allocation", "classes", "threads", "exceptions")
    return [create_tomcat_workload(directory, jdk), *(create_workload(directory, kind, jdk) for kind in kinds)]
