"""`jvmwatch gc` compared with GCViewer, on a log of at least 200 MB that a JVM wrote."""

import csv
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from harness.jdks import Runtime, get_jdk
from harness.jvm import Jvm
from harness.paths import CACHE, CLI, list_jars
from monitors import print_table

MIN_LOG_BYTES = 200_000_000
CACHED_LOG = CACHE / "bench/gc-11-g1.log"


def create_log(directory: Path) -> None:
    """A tiny young generation gives many short pauses. GCViewer knows all lines of JDK 11, but not of later ones."""
    CACHED_LOG.parent.mkdir(exist_ok=True)
    partial_log = CACHED_LOG.with_suffix(".partial")
    partial_log.unlink(missing_ok=True)
    flags = ["-Xmx64m", "-Xmn2m", "-XX:ParallelGCThreads=1"]
    flags.append(f"-Xlog:gc*,safepoint:file={partial_log}:time,uptime,level,tags:filecount=0")
    with Jvm(directory, "cli.Workload", "retain:8", runtime=Runtime(get_jdk(11)), flags=flags, options=None) as jvm:
        jvm.expect("READY")
        while partial_log.stat().st_size < MIN_LOG_BYTES:
            jvm.send_line("churn:2000")
            jvm.expect("READY")
        jvm.shut_down()
    partial_log.rename(CACHED_LOG)


def measure_tool(command: Sequence[str | Path], output: Path) -> tuple[float, float, int]:
    """Returns the wall and CPU time in seconds, and the peak RSS in MiB."""
    start = time.perf_counter()
    with output.open("w") as file:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def run(directory: Path) -> None:
    if not CACHED_LOG.exists():
        create_log(directory)
    output, summary = directory / "output", directory / "summary.csv"
    cli_figures = sorted(measure_tool([CLI, "gc", CACHED_LOG, "--json"], output) for _ in range(3))[1]
    cli_pause_count = json.loads(output.read_text())["pauses"]["count"]
    java = [get_jdk().get_tool("java"), "-Djava.awt.headless=true", "-cp", ":".join(map(str, list_jars("gcviewer")))]
    viewer_figures = measure_tool([*java, "com.tagtraum.perf.gcviewer.GCViewer", CACHED_LOG, summary], output)
    viewer_summary = {row[0]: row[1].strip() for row in csv.reader(summary.read_text().splitlines(), delimiter=";")}
    rows = [
        [name, pause_count, f"{wall:.2f}", f"{cpu:.2f}", str(peak_mib), f"{viewer_figures[0] / wall:.0f}x"]
        for name, pause_count, (wall, cpu, peak_mib) in [
            ("jvmwatch gc", cli_pause_count, cli_figures),
            ("GCViewer", viewer_summary["pauseCount"], viewer_figures),
        ]
    ]
    title = f"On a GC log of {CACHED_LOG.stat().st_size / 1e6:.0f} MB"
    print_table(title, ["Tool", "Pauses", "Wall s", "CPU s", "Peak MiB", "Speedup"], rows)
