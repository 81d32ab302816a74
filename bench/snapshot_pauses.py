"""The pauses of `heap --hprof` and of a live analysis on ZGC, compared with those of GC.heap_dump."""

from pathlib import Path

from heap import REFERENCE_SESSIONS, SAFEPOINT_LOG, measure_with_safepoints

from harness.cli import run_cli_json
from harness.jdk_tools import run_tool
from harness.jdks import Runtime, get_jdk
from harness.jvm import Jvm
from harness.paths import list_jars
from monitors import print_table

HEAPS: dict[str, tuple[str, *tuple[object, ...]]] = {
    "Reference": ("heap.Shapes", "sessions", REFERENCE_SESSIONS),
    "H2": ("heap.Shapes", "h2", 1_000_000),
    "1 GiB of byte arrays": ("heap.SnapshotScenarios", 1024, 0, 0),
}


def compare_pauses(jvm: Jvm, command: str) -> list[str]:
    """Each figure is the median of three. The dump is of all objects, which spares it a collection."""
    dump = jvm.directory / "heap.hprof"

    def run_jvmwatch() -> None:
        result = run_cli_json("heap", jvm.pid, *(["--hprof", dump] if command == "--hprof" else []))
        assert result.get("source") != "HEAP_SOURCE_LIVE_DUMP"

    def run_jcmd() -> None:
        run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", "-all", dump)

    medians = []
    for action in (run_jvmwatch, run_jcmd):
        rounds = []
        for _ in range(3):
            rounds.append(measure_with_safepoints(jvm, action))
            dump.unlink(missing_ok=True)
        medians.append([sorted(column)[1] for column in zip(*rounds, strict=True)])
    (seconds, pause), (peer_seconds, peer_pause) = medians
    pauses = [f"{1000 * pause:.0f}", f"{1000 * peer_pause:.0f}", f"{peer_pause / pause:.1f}x"]
    return [*pauses, f"{seconds:.1f}", f"{peer_seconds:.1f}"]


def run(directory: Path) -> None:
    cases = [(25, "g1", "--hprof"), (25, "zgc", "analysis"), (21, "zgc", "analysis")]
    rows: list[list[str]] = []
    for version, collector, command in cases:
        runtime = Runtime(get_jdk(version), collector)
        for name, (main_class, *arguments) in HEAPS.items():
            (jvm_directory := directory / str(len(rows))).mkdir()
            flags = [SAFEPOINT_LOG, "-Xmx3g"]
            with Jvm(
                jvm_directory, main_class, *arguments, runtime=runtime, flags=flags, classpath=list_jars("h2")
            ) as jvm:
                jvm.expect("READY", timeout=600)
                rows.append([str(runtime), command, name, *compare_pauses(jvm, command)])
    header = ["Pause, ms", "GC.heap_dump -all, ms", "Ratio", "Command, s", "GC.heap_dump -all, s"]
    print_table("Application pause beside a heap dump", ["JVM", "heap PID", "Heap", *header], rows)
