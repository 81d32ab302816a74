"""Time from heap exhaustion to a saved report."""

from pathlib import Path

from harness.cli import run_cli_json
from harness.jvm import Jvm
from monitors import print_table


def run(directory: Path) -> None:
    jvm_directory = directory / "triage-full"
    jvm_directory.mkdir(parents=True)
    with Jvm(
        jvm_directory, "heap.Shapes", "sessions", 2_000_000, flags=["-Xmx820m", "-XX:+ExitOnOutOfMemoryError"]
    ) as jvm:
        jvm.wait(600)
    [path] = jvm.output_directory.glob("*/report-0001.pb")
    report = run_cli_json("report", path)
    seconds = (path.stat().st_mtime_ns - int(report["time_unix_nanos"])) / 1e9
    row = [report["verdict"], f"{int(report['heap']['objects']):,}", f"{seconds:.1f}", f"{path.stat().st_size:,}"]
    print_table(
        "A heap full of sessions", ["Verdict", "Objects", "Seconds to the report on disk", "Report bytes"], [row]
    )
