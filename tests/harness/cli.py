"""Runs the jvmwatch command."""

import json
import subprocess
from typing import Any

from harness.paths import CLI
from harness.process import TIMEOUT_SECONDS


def run_cli(
    *arguments: object, expected_status: int | None = 0, timeout: float = TIMEOUT_SECONDS, stdin: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Asserts that the exit status is `expected_status`, unless that is None."""
    result = subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, input=stdin)
    assert expected_status in (None, result.returncode), (
        f"exit status {result.returncode}, expected {expected_status}: {result.stderr}"
    )
    return result


def run_cli_json(*arguments: object) -> Any:
    return json.loads(run_cli(*arguments, "--json").stdout)


def read_events(target: object, kind: str | None = None) -> list[dict[str, Any]]:
    """Returns all events of the recording `target`, or only the payloads of type `kind`."""
    decoded = [json.loads(line) for line in run_cli("events", target, "--json").stdout.split("\n") if line]
    return decoded if kind is None else [event[kind] for event in decoded if kind in event]


def get_diagnosis(report: dict[str, Any]) -> tuple[str, str]:
    """Returns the resource and the verdict of a JSON report, without their prefixes."""
    return report["resource"].removeprefix("RESOURCE_"), report["verdict"].removeprefix("VERDICT_")
