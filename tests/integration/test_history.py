"""The downsampled history, and --since and --until."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from harness.browser import evaluate_script
from harness.cli import read_events, run_cli, run_cli_json
from harness.jdks import Runtime, get_jdk
from harness.paths import ROOT

MIB = 1 << 20
(FORMAT_V1_RUN,) = (ROOT / "tests/fixtures/format_v1").glob("run-*")


def get_live_set_series(report):
    return next(series for series in report["history"]["usage"] if series["name"] == "live set")


def test_history_covers_run_whose_events_exceed_budget(launch_jvm, tmp_path):
    # The events of 800 collections take over twice the budget.
    jvm = launch_jvm("cli.Workload", runtime=Runtime(get_jdk(), "serial"), flags=["-Xmx128m"], options="keep=64k")
    jvm.expect("READY")
    for step in ["gc:100", "retain:4"] * 7 + ["gc:100"]:
        jvm.send_line(step)
        jvm.expect("READY")
        read_events(jvm.pid)  # Waits for the disk thread, so that each step has its own intervals
    assert "live set" in run_cli("report", jvm.pid, "--verbose").stdout.split("AT START")[1]
    pause_count = jvm.scrape().get_sum("jvmwatch_gc_pause_seconds_count")
    assert len(read_events(jvm.pid, "gc_pause")) < 800 <= pause_count
    running = run_cli_json("gc", jvm.pid)
    jvm.kill()
    (history_file,) = jvm.output_directory.glob("run-*/history.pb")
    assert history_file.stat().st_size <= 8 << 10

    killed = run_cli_json("gc", jvm.output_directory, "--html", tmp_path / "gc.html")
    for report in (running, killed):
        assert 0 < int(report["pauses"]["downsampled_count"]) <= int(report["pauses"]["count"]) == pause_count
        assert int(report["live_set"]["measured_bytes"]) > 28 * MIB
    report = run_cli_json("report", jvm.output_directory)
    live_set = get_live_set_series(report)
    assert int(live_set["points"][0]["min"]) < 4 * MIB < 28 * MIB < int(live_set["max"])
    assert report["timeline"][0]["uptime_nanos"] == killed["start_uptime_nanos"]
    assert "Downsampled until 20" in " ".join(run_cli("gc", jvm.output_directory).stdout.split())
    assert "has deleted the events" in run_cli("events", jvm.output_directory, "--since", "1d").stderr
    text = evaluate_script(tmp_path / "gc.html", 'return getTexts("main")[0];')
    assert "Downsampled until 20" in text
    assert "Usage over the run" in text
    assert "undefined" not in text
    assert "NaN" not in text

    for path in jvm.output_directory.glob("run-*/*"):
        if path != history_file:
            path.unlink()
    summary = run_cli_json("gc", jvm.output_directory)["pauses"]
    assert summary["downsampled_count"] == summary["count"]
    assert "p50_nanos" not in summary
    assert int(get_live_set_series(run_cli_json("report", jvm.output_directory))["max"]) > 24 * MIB


def test_since_and_until_partition_recording():
    lines = run_cli("events", FORMAT_V1_RUN).stdout.splitlines()
    events = read_events(FORMAT_V1_RUN)
    pause_times = [int(event["time_unix_nanos"]) for event in events if "gc_pause" in event]
    micros = pause_times[len(pause_times) // 2] // 1000
    middle = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=micros)
    expected = [
        line for line, event in zip(lines, events, strict=True) if int(event["time_unix_nanos"]) >= micros * 1000
    ]
    for time in (
        middle.replace(tzinfo=None).isoformat(" "),
        middle.astimezone(timezone(timedelta(hours=-5))).isoformat(),
    ):
        assert run_cli("events", FORMAT_V1_RUN, "--since", time).stdout.splitlines() == expected
        assert len(run_cli("events", FORMAT_V1_RUN, "--until", time).stdout.splitlines()) == len(lines) - len(expected)
        before, after = (run_cli_json("gc", FORMAT_V1_RUN, option, time) for option in ("--until", "--since"))
        assert int(before["pauses"]["count"]) + int(after["pauses"]["count"]) == len(pause_times)
    assert f"{middle:%Y-%m-%d %H:%M:%S} UTC to " in run_cli("gc", FORMAT_V1_RUN, "--since", middle.isoformat()).stdout


def test_age_counts_back_from_end_of_recording():
    uptimes = [int(event["uptime_nanos"]) for event in read_events(FORMAT_V1_RUN)]
    expected_count = sum(uptime >= max(uptimes) - 10**9 for uptime in uptimes)
    assert 0 < expected_count < len(uptimes)
    assert len(run_cli("events", FORMAT_V1_RUN, "--since", "1s").stdout.splitlines()) == expected_count
    result = run_cli("events", FORMAT_V1_RUN, "--until", "1d")
    assert result.stdout == ""
    assert "contains no events until 1 d 0 h before the end; it covers 20" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--since", "10"], "--since: '10' has no unit"),
        (["--until", "01/02/2027"], "ambiguous date"),
        (["--since", "5m", "--until", "10m"], "--since is not before --until"),
    ],
)
def test_invalid_range_is_usage_error(options, expected_error):
    for command in ("events", "gc"):
        assert expected_error in run_cli(command, FORMAT_V1_RUN, *options, expected_status=2).stderr
