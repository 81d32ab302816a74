"""Files that release 0.1.0 wrote open whole. `expected/` holds that release's own --json output for them."""

import gzip
import json

import pytest

from harness.cli import read_events, run_cli, run_cli_json
from harness.paths import ROOT

FIXTURES = ROOT / "tests/fixtures/format_v1"
(RUN_DIRECTORY,) = FIXTURES.glob("run-*")


def read_expected(name):
    return gzip.decompress((FIXTURES / "expected" / f"{name}.gz").read_bytes()).decode()


def assert_has_all_fields(actual, expected, path="$"):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_has_all_fields(actual.get(key), value, f"{path}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_has_all_fields(*pair, f"{path}[{index}]")
    else:
        assert actual == expected, path


def test_recording_has_every_event():
    expected = [json.loads(line) for line in read_expected("events.jsonl").splitlines()]
    assert_has_all_fields(read_events(RUN_DIRECTORY), expected)


@pytest.mark.parametrize("name", ["report-0000", "report-0001"])
def test_report_has_every_field(name):
    report = RUN_DIRECTORY / f"{name}.pb"
    assert_has_all_fields(run_cli_json("report", report), json.loads(read_expected(f"{name}.json")))
    assert "triage.Demo.SESSIONS" in run_cli("report", report).stdout


def test_run_directory_selects_failure_report():
    assert run_cli_json("report", RUN_DIRECTORY)["trigger"] == "TRIGGER_EXHAUSTION"


def test_saved_heap_analysis_has_every_field():
    assert_has_all_fields(run_cli_json("heap", FIXTURES / "heap.pb"), json.loads(read_expected("heap.json")))
    assert "triage.Demo.SESSIONS" in run_cli("heap", FIXTURES / "heap.pb").stdout
