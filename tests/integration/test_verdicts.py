"""Workloads that resemble a leak get their own verdicts, and only a leak raises a warning."""

import json

import pytest

from harness.cli import get_diagnosis, run_cli_json
from harness.process import wait_until

SCENARIOS = "triage.VerdictScenarios"
EXIT_ON_OOM = "-XX:+ExitOnOutOfMemoryError"


def request_report_when_ready(launch_jvm, scenario, flags, **settings):
    jvm = launch_jvm(SCENARIOS, scenario, flags=flags, **settings)
    jvm.expect("READY")
    return jvm, run_cli_json("report", jvm.pid)


def read_fatal_report(launch_jvm, scenario, flags, **settings):
    jvm = launch_jvm(SCENARIOS, scenario, flags=[*flags, EXIT_ON_OOM], **settings)
    assert jvm.wait() == 3
    return jvm, run_cli_json("report", jvm.output_directory)


@pytest.mark.parametrize("scenario", ["fillCache", "startPoolThreads", "retainClassesSoftly"])
def test_warm_up_is_no_leak_and_raises_no_alarm(launch_jvm, scenario):
    jvm, report = request_report_when_ready(launch_jvm, scenario, ["-Xmx64m"])
    assert get_diagnosis(report)[1] in ("HEALTHY", "INCONCLUSIVE"), report["evidence"]
    metrics = jvm.scrape()
    assert metrics.get_value("jvmwatch_leak_suspected") == metrics.get_value("jvmwatch_reports_total") == 0
    assert "jvmwatch_heap_exhaustion_seconds" not in metrics


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))
def test_growing_map_ranks_above_larger_cache_with_turnover(launch_jvm, jdk):
    _, report = request_report_when_ready(launch_jvm, "leakBesideLargerCache", ["-Xmx96m", "-Xmn4m"], runtime=jdk)
    assert report["suspects"][0]["holder"] == f"static {SCENARIOS}.ORDERS", report["evidence"]
    assert get_diagnosis(report) in (("HEAP", "LEAK"), ("HEAP", "INCONCLUSIVE")), report["evidence"]


def test_warning_clears_when_memory_is_released(launch_jvm):
    jvm = launch_jvm(SCENARIOS, "leakUntilReleased", flags=["-Xmx64m", "-Xmn2m"])
    jvm.wait_for_stderr("suspected leak")
    assert run_cli_json("report", jvm.output_directory)["trigger"] == "TRIGGER_EARLY_WARNING"
    jvm.send_line("release")
    jvm.scrape_until(lambda metrics: metrics.get_value("jvmwatch_leak_suspected") == 0)
    wait_until(lambda: run_cli_json("report", jvm.output_directory)["trigger"] == "TRIGGER_PERIODIC", "the last state")
    assert get_diagnosis(run_cli_json("report", jvm.output_directory))[1] != "LEAK"


def test_pools_that_share_a_name_pattern_are_a_thread_leak(launch_jvm):
    _, report = request_report_when_ready(launch_jvm, "leakPools", ["-Xmx64m"])
    assert get_diagnosis(report) == ("THREADS", "LEAK"), report["evidence"]
    assert "leakPools" in json.dumps(report["suspects"][0]["allocation_stacks"])


def test_native_leak_has_the_same_verdict_in_six_reports(launch_jvm):
    jvm, report = request_report_when_ready(launch_jvm, "leakDeflaters", ["-Xmx64m"], options="native=off")
    reports = [report, *(run_cli_json("report", jvm.pid) for _ in range(5))]
    assert [get_diagnosis(report) for report in reports] == [("NATIVE", "LEAK")] * 6
    assert "ZStreamRef" in report["suspects"][0]["class_name"]


def test_classes_with_random_names_are_a_leak_beside_larger_framework(launch_jvm):
    jvm, report = read_fatal_report(launch_jvm, "leakClassesWithRandomNames", ["-XX:MaxMetaspaceSize=20m"])
    assert get_diagnosis(report) == ("METASPACE", "LEAK"), jvm.stderr.text
    assert "generateClass" in json.dumps(report["suspects"][0]["allocation_stacks"][0])


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))
def test_concurrent_requests_are_an_overload(launch_jvm, jdk):
    jvm, report = read_fatal_report(launch_jvm, "overloadHandler", ["-Xmx32m"], runtime=jdk)
    assert get_diagnosis(report) == ("HEAP", "OVERLOAD"), jvm.stderr.text
    assert report["evidence"][0].startswith(f"60 threads are in {SCENARIOS}.handleSearch"), jvm.stderr.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))
def test_one_long_task_is_a_spike(launch_jvm, jdk):
    jvm, report = read_fatal_report(launch_jvm, "loadTableInTask", ["-Xmx48m"], runtime=jdk)
    assert get_diagnosis(report) == ("HEAP", "SPIKE"), jvm.stderr.text
    assert "loadTable" in report["suspects"][0]["holder"]


def test_humongous_padding_is_named(launch_jvm):
    jvm, report = read_fatal_report(launch_jvm, "allocateHumongousPages", ["-Xmx64m", "-XX:G1HeapRegionSize=1m"])
    assert get_diagnosis(report) == ("HEAP", "UNDERSIZED"), jvm.stderr.text
    assert "humongous" in report["evidence"][0]
    assert "-XX:G1HeapRegionSize=4m" in report["advice"][0]


def test_jvm_is_not_healthy_after_caught_errors(launch_jvm):
    _, report = request_report_when_ready(launch_jvm, "recoverFromErrors", ["-Xmx16m"])
    assert get_diagnosis(report)[1] != "HEALTHY"
    assert sum(int(failure["count"]) for failure in report["related_failures"]) >= 8
