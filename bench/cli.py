"""CLI latency compared with the JDK tools, and read time for a full recording."""

import statistics
import subprocess
import time
from pathlib import Path

from harness.jdks import get_jdk
from harness.jvm import Jvm
from harness.paths import CLI
from monitors import print_table

RECORDING_BYTES = 64 << 20


def measure_median_millis(run_count: int, *command: object) -> float:
    """Returns the median wall time of `command`, after one warm-up run."""
    durations = []
    for _ in range(run_count + 1):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        durations.append(1000 * (time.perf_counter() - start))
    return statistics.median(durations[1:])


def create_full_recording(directory: Path) -> Path:
    """Copies a recorded segment, mostly G1 pauses, until the run directory holds RECORDING_BYTES."""
    with Jvm(directory, "cli.Workload", "retain:8", "churn:8000", flags=["-Xmx64m", "-Xmn4m"]) as jvm:
        jvm.shut_down()
    segment = max(jvm.output_directory.glob("run-*/events-*.pb"), key=lambda path: path.stat().st_size).read_bytes()
    recording = directory / "full"
    recording.mkdir()
    for index in range(-(-RECORDING_BYTES // len(segment))):
        (recording / f"events-{index:08}.pb").write_bytes(segment)
    return recording


def run(directory: Path) -> None:
    jdk = get_jdk()
    rows = []
    with Jvm(directory, "common.Idle", options=None) as jvm:
        jvm.expect("READY")
        pid = [str(jvm.pid)]
        for name, tool, options, target in [
            ("ps", "jps", ["-l"], []),
            ("stat", "jstat", ["-gc"], pid),
            ("flags", "jinfo", ["-flags"], pid),
            ("threads", "jstack", [], pid),
        ]:
            cli_millis, tool_millis = (
                measure_median_millis(9, CLI, name, *target),
                measure_median_millis(9, jdk.get_tool(tool), *options, *target),
            )
            rows.append([name, f"{cli_millis:.1f}", tool, f"{tool_millis:.0f}", f"{tool_millis / cli_millis:.1f}x"])
    print_table("Command latency", ["Command", "ms", "JDK tool", "ms", "Speedup"], rows)

    recording = create_full_recording(directory)
    rows = [
        [" ".join([name, *options]), f"{measure_median_millis(run_count, CLI, name, recording, *options):.0f}"]
        for run_count, name, options in [(5, "gc", []), (1, "events", []), (1, "events", ["--json"])]
    ]
    print_table("On a 64 MiB recording", ["Command", "ms"], rows)
