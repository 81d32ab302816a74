"""Each heap query against the plain analysis, and the analysis and page of 200,000 classes."""

from pathlib import Path

from heap import REFERENCE_SESSIONS, measure_command, start_shape

from harness.jdk_tools import run_tool
from harness.jvm import Jvm
from harness.paths import CLI
from monitors import print_table

QUERIES = {
    "Plain": [],
    "--class": ["--class", "heap.Shapes$*"],
    "--waste": ["--waste"],
    "--threads": ["--threads"],
}


def measure_queries(name: str, jvm: Jvm) -> list[list[str]]:
    dump, page = jvm.directory / "heap.hprof", jvm.directory / "heap.html"
    rows = []
    with jvm:
        run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", dump)
        for source, target in [("live", str(jvm.pid)), ("dump", str(dump))]:
            cells = []
            for options in [*QUERIES.values(), ["--html", str(page)]]:
                command = [str(CLI), "heap", target, *options]
                cells.append(f"{min(measure_command(command, jvm.directory / 'out.txt')[0] for _ in range(3)):.2f}")
            rows.append([f"{name}, {source}", *cells, f"{page.stat().st_size / 1e6:.2f}"])
    dump.unlink()
    return rows


def run(directory: Path) -> None:
    rows = []
    for shape, count in [("sessions", REFERENCE_SESSIONS), ("h2", 1_000_000), ("dense", 4_000_000)]:
        (directory / shape).mkdir()
        rows += measure_queries(shape, start_shape(directory / shape, shape, count, ["-Xmx3g"]))
    (directory / "classes").mkdir()
    jvm = Jvm(directory / "classes", "heap.QueryScenarios", 200_000)
    jvm.expect("READY", timeout=600)
    rows += measure_queries("200,000 classes", jvm)
    print_table("Heap queries, s", ["Heap", *QUERIES, "--html", "Page, MB"], rows)
