"""Each monitor's overhead in start-up time, memory, idle CPU time and CPU time per scrape."""

import http.client
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.jdks import Jdk, get_jdk
from harness.jvm import Jvm
from monitors import (
    JVMWATCH,
    NO_AGENT,
    Monitor,
    create_peers,
    format_with_spread,
    print_table,
    read_cpu_seconds,
    read_resident_mib,
)

SCRAPE_COUNT = 300
FIXED_HEAP = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]
MANY_THREADS = [*FIXED_HEAP, "-Xss256k", "-DidleThreads=5000"]


class AgentBenchmark:
    def __init__(self, directory: Path, jdk: Jdk) -> None:
        self.directory = directory
        self.jdk = jdk

    def start(self, monitor: Monitor, main_class: str, *arguments: object, flags: Sequence[str] = ()) -> Jvm:
        jvm = monitor.start(self.directory, main_class, *arguments, runtime=self.jdk, flags=flags)
        jvm.expect("READY")
        return jvm

    def measure_start_and_exit_millis(self, monitor: Monitor) -> tuple[float, float]:
        """Returns the time from launch to the start of main, and, 0.5 s later, from the end of main to process exit."""
        start = time.perf_counter()
        with self.start(monitor, "common.Idle") as jvm:
            ready = time.perf_counter()
            time.sleep(0.5)
            exit_start = time.perf_counter()
            jvm.send_line()
            jvm.popen.wait()
            return 1000 * (ready - start), 1000 * (time.perf_counter() - exit_start)

    def measure_scrapes(self, monitor: Monitor, flags: Sequence[str] = ()) -> tuple[float, float | None]:
        """Returns resident MiB after gzipped scrapes, and CPU ms per scrape. `flags` adds an initial GC."""
        with self.start(monitor, "agent.BenchmarkWorkload", "pauses", flags=flags) as jvm:
            if flags:
                jvm.send_line("1")
                jvm.expect("NANOS")
            if not monitor.serves_metrics:
                time.sleep(1)
                return read_resident_mib(jvm), None
            client = http.client.HTTPConnection("127.0.0.1", jvm.port)

            def scrape() -> None:
                client.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
                assert len(client.getresponse().read()) > 500

            scrape()
            time.sleep(1)
            before = read_cpu_seconds(jvm)
            for _ in range(SCRAPE_COUNT):
                scrape()
            return read_resident_mib(jvm), 1000 * (read_cpu_seconds(jvm) - before) / SCRAPE_COUNT

    def measure_idle_cpu_percent(self, monitors: Sequence[Monitor]) -> list[list[float]]:
        """Returns CPU usage in percent of one core for three 10 s intervals. The idle JVMs run concurrently."""
        jvms = [self.start(monitor, "common.Idle") for monitor in monitors]
        time.sleep(5)
        intervals = []
        for _ in range(3):
            before = [read_cpu_seconds(jvm) for jvm in jvms]
            time.sleep(10)
            intervals.append([10 * (read_cpu_seconds(jvm) - start) for jvm, start in zip(jvms, before, strict=True)])
        for jvm in jvms:
            jvm.kill()
        return [list(percents) for percents in zip(*intervals, strict=True)]


def format_row(title: str, samples: Sequence[Sequence[float | None]], digits: int = 1) -> list[str]:
    """Formats the baseline `samples[0]` and the overhead of the others: jvmwatch, jmx_exporter, then the rest."""
    base = statistics.median(value or 0 for value in samples[0])
    added = [[value - base for value in values if value is not None] for values in samples[1:]]
    agent_median, exporter_median = statistics.median(added[0]), statistics.median(added[1])
    cells = [format_with_spread(values, digits) if values else "" for values in added]
    return [
        title,
        f"{base:.{digits}f}" if base else "",
        *cells,
        f"{exporter_median / agent_median:.1f}x" if agent_median > 0 else "",
    ]


def measure_rows(benchmark: AgentBenchmark, monitors: Sequence[Monitor]) -> list[list[str]]:
    def measure_interleaved[T](rounds: int, measure: Callable[[Monitor], tuple[T, T]]) -> list[list[list[T]]]:
        """Returns the samples indexed by result value, monitor and round."""
        results = [[measure(monitor) for monitor in monitors] for _ in range(rounds)]
        return [[[result[i][part] for result in results] for i in range(len(monitors))] for part in (0, 1)]

    start, end = measure_interleaved(9, benchmark.measure_start_and_exit_millis)
    memory, _ = measure_interleaved(2, benchmark.measure_scrapes)
    outside_heap, cpu = measure_interleaved(3, lambda monitor: benchmark.measure_scrapes(monitor, FIXED_HEAP))
    _, many_threads_cpu = measure_interleaved(2, lambda monitor: benchmark.measure_scrapes(monitor, MANY_THREADS))
    return [
        format_row("Start-up, ms", start),
        format_row("Exit, ms", end),
        format_row("Resident memory, MiB", memory),
        format_row("outside the heap", outside_heap),
        format_row("CPU per scrape, ms", cpu, 2),
        format_row("with 5,000 threads", many_threads_cpu, 2),
        format_row("Idle, % of a core", benchmark.measure_idle_cpu_percent(monitors), 3),
    ]


def run(directory: Path) -> None:
    monitors = [NO_AGENT, JVMWATCH, *create_peers(directory)]
    header = ["", *(monitor.name for monitor in monitors), "jmx_exporter / jvmwatch"]
    print_table(
        "Baseline and overhead per monitor", header, measure_rows(AgentBenchmark(directory, get_jdk()), monitors)
    )
