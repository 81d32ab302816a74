"""The gc command, compared with the JVM's GC log, and its advice on real workloads."""

import json
import math
import os
import re
import signal
from collections import Counter

import pytest

from harness.cli import read_events, run_cli, run_cli_json
from harness.gc_log import get_detailed_log_flags, get_gc_log_flags, read_logged_pauses
from harness.jdks import Runtime
from harness.process import wait_until

MIB = 1 << 20


def get_advice(report):
    return {finding["id"]: finding["evidence"] for finding in report.get("advice", [])}


def analyze_detailed_log(jvm, logged):
    """Asserts that the report on the JVM's log has exactly the pauses `logged`, and returns it."""
    report = run_cli_json("gc", *(sorted(jvm.directory.glob("details.log*")) or [jvm.directory / "gc.log"]))
    kinds = {row["kind"].removeprefix("PAUSE_KIND_").lower(): int(row["count"]) for row in report["by_kind"]}
    if jvm.runtime.jdk.version == 8 and jvm.runtime.collector == "g1":
        # Unlike read_logged_pauses, this finds every duration however the concurrent thread's output is interleaved.
        text = re.sub(r"\[GC concurrent-.*?]", "", (jvm.directory / "gc.log").read_text())
        expected_millis = [1000 * float(seconds) for seconds in re.findall(r", ([\d.]+) secs]", text)]
        assert kinds["full"] == text.count("[Full GC")
    else:
        expected_millis = [pause.millis for pause in logged]
        assert kinds == Counter(pause.kind for pause in logged)
    assert sum(kinds.values()) == len(expected_millis)
    assert int(report["pauses"]["total_nanos"]) / 1e6 == pytest.approx(sum(expected_millis))
    return report


def test_gc_statistics_match_gc_log(launch_jvm, runtime):
    steps = ["retain:8", "churn:400", "gc:1", "churn:400", "gc:1"]
    young_flags = [] if runtime.is_concurrent else ["-Xmn16m"]
    log_flags = [*get_gc_log_flags(runtime.jdk), *get_detailed_log_flags(runtime.jdk)]
    jvm = launch_jvm(
        "cli.Workload",
        *steps,
        runtime=runtime,
        flags=["-Xms96m", "-Xmx96m", *young_flags, *log_flags],
    )
    jvm.expect("READY")
    # Allocation and concurrent cycles are polled, so wait for a poll before the JVM exits.
    jvm.scrape_until(
        lambda metrics: metrics.get_sum("jvmwatch_heap_allocated_bytes_total") > 760 * MIB or runtime.is_concurrent
    )
    wait_until(lambda: not runtime.is_concurrent or read_events(jvm.pid, "gc_cycle"), "a cycle")
    assert jvm.shut_down() == 0
    report, logged = run_cli_json("gc", jvm.output_directory), read_logged_pauses(jvm.directory)
    log_report = analyze_detailed_log(jvm, logged)
    assert log_report["run"]["collector"] == report["run"]["collector"]
    assert "explicit_gc" in get_advice(log_report)

    actual = sorted(int(pause["duration_nanos"]) for pause in read_events(jvm.output_directory, "gc_pause"))
    assert int(report["pauses"]["count"]) == len(actual) == sum(int(row["count"]) for row in report["by_cause"])
    for percent in (50, 90, 99):
        assert int(report["pauses"][f"p{percent}_nanos"]) == actual[math.ceil(len(actual) * percent / 100) - 1]
    # A concurrent collector can pause during JVM exit, after JVMTI events have stopped.
    assert 0 <= len(logged) - len(actual) <= (0 if runtime.collector in ("serial", "parallel") else 4)
    logged = logged[: len(actual)]
    # The logged interval lies inside the agent's, so CPU contention can only lengthen the agent's duration.
    reference = sorted(pause.millis for pause in logged)
    assert sum(actual) / 1e6 >= 0.8 * sum(reference) - 1
    assert int(report["pauses"]["p50_nanos"]) / 1e6 <= 2 * reference[len(reference) // 2] + 1

    window_seconds = (int(report["end_uptime_nanos"]) - int(report["start_uptime_nanos"])) / 1e9
    assert report["throughput"] == pytest.approx(1 - sum(actual) / 1e9 / window_seconds)
    assert "explicit_gc" in get_advice(report)
    if runtime.is_concurrent:
        assert int(report["concurrent_cycles"]) > 0
        return
    kinds = {row["kind"]: int(row["count"]) for row in report["by_kind"]}
    assert kinds["PAUSE_KIND_FULL"] == sum(pause.kind == "full" for pause in logged)
    assert 8 * MIB <= int(report["live_set"]["last_bytes"]) <= 14 * MIB
    assert 700 * MIB <= report["allocation_bytes_per_second"] * int(report["end_uptime_nanos"]) / 1e9 <= 880 * MIB
    assert "premature_promotion" not in get_advice(report)


def test_gc_reports_rates_and_ages_of_running_jvm(launch_jvm, jdk):
    flags = ["-Xms96m", "-Xmx96m", "-Xmn32m", "-XX:SurvivorRatio=2", "-XX:MaxTenuringThreshold=3"]
    jvm = launch_jvm("cli.Workload", runtime=Runtime(jdk, "serial"), flags=flags)
    jvm.expect("READY")
    assert "No collection yet" in run_cli("gc", jvm.pid).stdout
    for step in ["retain:1", "churn:99"] * 10:
        jvm.send_line(step)
        jvm.expect("READY")
    jvm.scrape_until(lambda metrics: metrics.get_sum("jvmwatch_heap_allocated_bytes_total") > 950 * MIB)
    report = run_cli_json("gc", jvm.pid)
    assert 9 * MIB <= int(report["promoted_bytes"]) <= 13 * MIB
    ratio = report["promotion_bytes_per_second"] / report["allocation_bytes_per_second"]
    assert ratio == pytest.approx(0.011, abs=0.004)
    assert report["mean_tenuring_threshold"] == pytest.approx(3, abs=0.2)
    assert len(report["survivor_bytes_by_age"]) == 3
    # These two findings depend on the host's speed.
    assert get_advice(report).keys() <= {"low_throughput", "long_pauses"}


def test_gc_reads_recording_of_stopped_jvm(launch_jvm):
    jvm = launch_jvm("cli.Workload", "gc:3")
    jvm.expect("READY")
    assert run_cli_json("gc", jvm.pid)["pauses"]["count"] == "3"
    os.kill(jvm.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
    result = run_cli("gc", jvm.pid, "--json")
    assert "does not respond" in result.stderr
    assert json.loads(result.stdout)["pauses"]["count"] == "3"


# JDK 17 collects early to avoid evacuation failures.
NO_PREVENTIVE_PAUSES = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:-G1UsePreventiveGC"]
ADVICE_CASES = {
    "premature_promotion": ("serial", ["-Xmx96m", "-Xms96m", "-Xmn8m"], ["promote:400"]),
    "humongous_allocation": ("g1", ["-Xmx64m", "-XX:G1HeapRegionSize=1m"], ["humongous:200"]),
    "concurrent_mode_failure": ("g1", ["-Xmx32m"], ["retain:99"]),
    "evacuation_failure": ("g1", ["-Xmx96m", "-Xmn40m", *NO_PREVENTIVE_PAUSES], ["retain:45", "promote:200"]),
    "heap_too_small": ("serial", ["-Xmx64m", "-Xmn8m"], ["retain:55", "gc:2"]),
    "metaspace_gc": ("parallel", ["-XX:MetaspaceSize=6m"], ["loaders:2000"]),
}


@pytest.mark.parametrize("finding_id", ADVICE_CASES)
def test_gc_advice_detects_workload_problem(launch_jvm, jdk, finding_id):
    collector, flags, steps = ADVICE_CASES[finding_id]
    jvm = launch_jvm("cli.Workload", *steps, runtime=Runtime(jdk, collector), flags=flags)
    jvm.shut_down()
    assert re.search(r"\d", get_advice(run_cli_json("gc", jvm.output_directory))[finding_id])
