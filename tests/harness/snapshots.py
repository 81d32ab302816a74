"""Drives heap.SnapshotScenarios, and reads the outcome of its snapshots."""

from typing import Any

from harness.cli import run_cli_json
from harness.jvm import Jvm

SCENARIOS_CLASS = "heap.SnapshotScenarios"
EXPECTED_HOLDER = "static heap.SnapshotScenarios.retained"


def run_scenario_command(jvm: Jvm, command: str = "") -> None:
    """Waits for the command to complete, which also shows that the JVM is running."""
    jvm.send_line(command)
    jvm.expect("^DONE")


def report_caught_error(jvm: Jvm) -> Any:
    """Causes an OutOfMemoryError that the application catches, and returns its final report."""
    run_scenario_command(jvm, "catch")
    jvm.expect("^Full report: ", jvm.stderr)
    run_scenario_command(jvm)
    return run_cli_json("report", jvm.output_directory)


def get_holder(report: Any) -> str:
    assert "heap" in report, report.get("notes")
    return str(report["heap"]["suspects"][0]["holder"])


def get_skip_reason(report: Any) -> str:
    assert "heap" not in report
    (reason,) = [note for note in report["notes"] if note.startswith("The holders are missing")]
    return str(reason)
