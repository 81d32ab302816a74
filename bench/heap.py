"""Heap analysis compared with GC.heap_dump, JFR's paths to GC roots and hprof-analyzer, and its scaling."""

import json
import os
import re
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.jdk_tools import run_tool
from harness.jvm import Jvm, http_get
from harness.paths import CACHE, CLI, list_jars
from harness.tomcat import Tomcat
from monitors import print_table

HPROF_ANALYZER = CACHE / "hprof-analyzer/bin/hprof-analyzer"
REFERENCE_SESSIONS = 1_400_000
SAFEPOINT_LOG = "-Xlog:safepoint:file=safepoints.log"
# JFR finds paths only for objects that it sampled, so it records from the start.
FLAGS = [SAFEPOINT_LOG, "-Xmx3g", "-XX:StartFlightRecording=settings=profile"]
SESSION_PAGE = '<% for (int i = 0; i < 20; i++) session.setAttribute("a" + i, java.util.List.of("v" + i, i * 999)); %>'


@dataclass
class Tables:
    pauses: list[list[str]] = field(default_factory=list)
    live: list[list[str]] = field(default_factory=list)
    files: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Snapshot:
    seconds: float
    pause_seconds: float
    objects: int
    heap_bytes: int
    extra_bytes: int


def measure_with_safepoints(jvm: Jvm, action: Callable[[], object]) -> tuple[float, float]:
    """Returns the wall time of `action` and the safepoint time logged during it, in seconds."""

    def read_safepoint_seconds() -> float:
        return sum(map(int, re.findall(r"Total: (\d+) ns", (jvm.directory / "safepoints.log").read_text()))) / 1e9

    before, start = read_safepoint_seconds(), time.perf_counter()
    action()
    return time.perf_counter() - start, read_safepoint_seconds() - before


def measure_command(command: Sequence[str | Path], output: Path) -> tuple[float, int]:
    """Returns the wall time in seconds and the peak RSS in bytes."""
    start = time.perf_counter()
    with output.open("w") as out:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def measure_snapshot(jvm: Jvm, rounds: int = 3) -> Snapshot:
    """Returns the round with the median wall time. The pause is the maximum of the JVM's and the agent's values."""
    output = jvm.directory / "analysis.json"
    results = []
    for _ in range(rounds):
        seconds, pause_seconds = measure_with_safepoints(
            jvm, lambda: measure_command([CLI, "heap", str(jvm.pid), "--json"], output)
        )
        analysis = json.loads(output.read_text())
        assert analysis["source"] == "HEAP_SOURCE_LIVE_SNAPSHOT" and "approximate" not in analysis
        sizes = [int(analysis[key]) for key in ("objects", "bytes", "analysis_memory_bytes")]
        results.append(Snapshot(seconds, max(pause_seconds, int(analysis["pause_nanos"]) / 1e9), *sizes))
    return sorted(results, key=lambda result: result.seconds)[rounds // 2]


def format_live_cells(snapshot: Snapshot) -> list[str]:
    size = [f"{snapshot.objects / 1e6:.1f}", f"{snapshot.heap_bytes / 2**20:.0f}"]
    return [*size, f"{snapshot.seconds:.2f}", f"{snapshot.extra_bytes / snapshot.objects:.1f}"]


def measure_file_analysis(command: Sequence[str | Path], dump: Path, objects: int) -> list[str]:
    seconds, resident = measure_command([*command, dump], dump.with_suffix(".out"))
    return [f"{seconds:.2f}", f"{resident / objects:.1f}"]


def compare_tools(name: str, jvm: Jvm, tables: Tables) -> None:
    def measure_jcmd(*arguments: object) -> tuple[float, float]:
        return measure_with_safepoints(jvm, lambda: run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, *arguments))

    dump = jvm.directory / "heap.hprof"
    with jvm:
        snapshot = measure_snapshot(jvm)
        _, jfr = measure_jcmd("JFR.dump", "path-to-gc-roots=true", f"filename={jvm.directory}/paths.jfr")
        all_seconds, all_pause_seconds = measure_jcmd("GC.heap_dump", "-all", dump)
        dump.unlink()
        dump_seconds, dump_pause_seconds = measure_jcmd("GC.heap_dump", dump)
    peer_pauses = [dump_pause_seconds, all_pause_seconds, jfr]
    tables.pauses.append(
        [
            name,
            *(f"{1000 * s:.0f}" for s in [snapshot.pause_seconds, *peer_pauses]),
            f"{min(peer_pauses) / snapshot.pause_seconds:.0f}x",
        ]
    )
    tables.live.append([name, *format_live_cells(snapshot), f"{dump_seconds:.2f}", f"{all_seconds:.2f}"])
    size = f"{dump.stat().st_size / 2**20:.0f}"
    tables.files.append(
        [
            name,
            size,
            *measure_file_analysis([CLI, "heap"], dump, snapshot.objects),
            *measure_file_analysis([HPROF_ANALYZER], dump, snapshot.objects),
        ]
    )
    dump.unlink()


def start_shape(directory: Path, shape: str, count: int, flags: Sequence[str] = FLAGS) -> Jvm:
    jvm = Jvm(directory, "heap.Shapes", shape, count, flags=flags, classpath=list_jars("h2"))
    jvm.expect("READY", timeout=600)
    return jvm


def start_tomcat(directory: Path) -> Jvm:
    """Starts Tomcat and creates one session per request during 5 s of load."""
    (directory / "webapps/ROOT").mkdir(parents=True)
    (directory / "webapps/ROOT/session.jsp").write_text(SESSION_PAGE)
    tomcat = Tomcat(directory, flags=FLAGS)
    url = f"{tomcat.wait_for_url()}/session.jsp"
    http_get(url)
    subprocess.run(["wrk", "-t1", "-c4", "-d5s", url], capture_output=True, check=True)
    return tomcat


def measure_scaled_heap(directory: Path, factor: int) -> list[str]:
    dump = directory / "heap.hprof"
    flags = [SAFEPOINT_LOG, f"-Xms{1100 * factor}m", f"-Xmx{1100 * factor}m"]
    with start_shape(directory, "sessions", factor * REFERENCE_SESSIONS, flags) as jvm:
        snapshot = measure_snapshot(jvm, rounds=1)
        subprocess.run(
            [jvm.runtime.jdk.get_tool("jcmd"), str(jvm.pid), "GC.heap_dump", "-all", dump], capture_output=True
        )
    row = [
        *format_live_cells(snapshot),
        f"{1000 * snapshot.pause_seconds:.0f}",
        *measure_file_analysis([CLI, "heap"], dump, snapshot.objects),
    ]
    dump.unlink()
    return row


HEAPS: dict[str, Callable[[Path], Jvm]] = {
    "Reference": lambda directory: start_shape(directory, "sessions", REFERENCE_SESSIONS),
    "H2": lambda directory: start_shape(directory, "h2", 1_000_000),
    "Tomcat": start_tomcat,
    "Dense graph": lambda directory: start_shape(directory, "dense", 4_000_000),
}
LIVE_HEADER = ["Million objects", "MiB", "Analysis, s", "Extra bytes per object"]


def print_comparison(directory: Path, names: Sequence[str]) -> None:
    tables = Tables()
    for index, name in enumerate(names):
        (directory / str(index)).mkdir()
        compare_tools(name, HEAPS[name](directory / str(index)), tables)
    peer_names = ["GC.heap_dump", "with -all"]
    print_table(
        "Application pause, ms", ["Heap", "jvmwatch", *peer_names, "JFR paths", "Best peer / jvmwatch"], tables.pauses
    )
    print_table("A live JVM", ["Heap", *LIVE_HEADER, *(f"{peer}, s" for peer in peer_names)], tables.live)
    columns = ["jvmwatch, s", "Bytes per object", "hprof-analyzer, s", "Bytes per object"]
    print_table("A dump file", ["Heap", "File, MiB", *columns], tables.files)


def print_scaling(directory: Path, factors: Sequence[int]) -> None:
    rows = []
    for factor in factors:
        (directory / f"x{factor}").mkdir()
        rows.append(measure_scaled_heap(directory / f"x{factor}", factor))
    header = [*LIVE_HEADER, "Pause, ms", "From a dump, s", "Bytes per object"]
    print_table("The reference heap, scaled", header, rows)


def measure_median(command: Sequence[str | Path], output: Path) -> tuple[float, int]:
    """Returns the median wall time in seconds and the greatest peak RSS in bytes, of three runs."""
    runs = [measure_command(command, output) for _ in range(3)]
    return statistics.median(seconds for seconds, _ in runs), max(resident for _, resident in runs)


def measure_with_limit(dump: Path, limit: int) -> str:
    """Analyzes `dump` with the resource `limit` at half its size."""
    max_bytes = dump.stat().st_size // 2
    start = time.perf_counter()
    result = subprocess.run(
        [CLI, "heap", dump, "--json"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit, (max_bytes, max_bytes)),
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        return "fails"
    assert "reading: " in result.stderr
    return f"{seconds:.2f}" + (", approximate" if "approximate" in json.loads(result.stdout) else "")


def measure_speed(name: str, jvm: Jvm, query_class: str) -> list[list[str]]:
    """Returns one row for each of SPEED_TABLES."""
    dump, output = jvm.directory / "heap.hprof", jvm.directory / "analysis.txt"

    def measure_dump(*options: str) -> float:
        dump.unlink(missing_ok=True)
        command: list[str | Path] = [jvm.runtime.jdk.get_tool("jcmd"), str(jvm.pid), "GC.heap_dump", *options, dump]
        return measure_command(command, output)[0]

    def measure_queries(source: str | Path, plain_seconds: float) -> list[str]:
        queries = [["--class", query_class], ["--waste"], ["--threads"]]
        return [
            f"{measure_command([CLI, 'heap', source, *query], output)[0] / plain_seconds:.1f}x" for query in queries
        ]

    with jvm:
        live_seconds, _ = measure_median([CLI, "heap", str(jvm.pid)], output)
        live_queries = measure_queries(str(jvm.pid), live_seconds)
        dump_seconds = [measure_dump("-all"), measure_dump()]
    os.sync()
    seconds, resident = measure_median([CLI, "heap", dump], output)
    peer_seconds, peer_resident = measure_command([HPROF_ANALYZER, dump], output)
    times = [f"{seconds:.2f}", f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}x"]
    limited = [measure_with_limit(dump, limit) for limit in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    rows = [
        [*times, f"{resident / 2**20:.0f}", f"{peer_resident / 2**20:.0f}"],
        [f"{value:.2f}" for value in (live_seconds, *dump_seconds)],
        [*live_queries, *measure_queries(dump, seconds)],
        [f"{dump.stat().st_size / 2**20:.0f}", *limited],
    ]
    dump.unlink()
    return [[name, *row] for row in rows]


SPEED_TABLES = {
    "A dump file against hprof-analyzer": ["jvmwatch, s", "hprof-analyzer, s", "Ratio", "jvmwatch, MiB", "Peer, MiB"],
    "A live answer against a dump alone, s": ["jvmwatch", "GC.heap_dump -all", "GC.heap_dump"],
    "Queries against the plain analysis": [
        f"{query}, {source}" for source in ("live", "file") for query in ("--class", "--waste", "--threads")
    ],
    "With memory for half the file, s": ["File, MiB", "RLIMIT_DATA", "RLIMIT_AS"],
}


def print_speed(directory: Path) -> None:
    rows_by_heap = []
    for index, (name, start_heap) in enumerate(HEAPS.items()):
        (directory / f"speed{index}").mkdir()
        query_class = "heap.Shapes$Vertex" if name == "Dense graph" else "java.lang.String"
        rows_by_heap.append(measure_speed(name, start_heap(directory / f"speed{index}"), query_class))
    for (title, header), rows in zip(SPEED_TABLES.items(), zip(*rows_by_heap, strict=True), strict=True):
        print_table(title, ["Heap", *header], rows)


def run(directory: Path) -> None:
    print_speed(directory)
    print_comparison(directory, list(HEAPS))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    print_scaling(directory, [factor for factor in (1, 3, 10) if factor * 1.6 * 2**30 < memory])
