"""Early leak warnings, GC thrashing, allocation sampling, and reports after SIGKILL."""

import gzip
import json
import subprocess

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdks import get_jdk
from harness.paths import TEST_APPS
from harness.process import TIMEOUT_SECONDS, wait_until
from harness.runtime_filters import is_representative

SAMPLING = "jvmwatch_allocation_sampling_available"
PROFILER = TEST_APPS / "libsampling_agent.so"


def wait_for_healthy_verdict(jvm):
    """Retries while the verdict is INCONCLUSIVE, and fails on any verdict other than HEALTHY."""

    def request_conclusive_report():
        report = run_cli_json("report", jvm.pid)
        return None if report["verdict"] == "VERDICT_INCONCLUSIVE" else report

    report = wait_until(request_conclusive_report, "a conclusive verdict", interval=1)
    assert (report["resource"], report["verdict"]) == ("RESOURCE_HEAP", "VERDICT_HEALTHY"), report["evidence"]


def test_leak_warning_precedes_oom_and_survives_sigkill(launch_jvm):
    jvm = launch_jvm("triage.HeapScenarios", "leakSlowly", flags=["-Xmx40m", "-Xmn2m"])
    jvm.scrape_until(lambda metrics: "jvmwatch_heap_exhaustion_seconds" in metrics)
    live_report = run_cli_json("report", jvm.pid)
    assert live_report["verdict"] == "VERDICT_LEAK"
    assert live_report["suspects"][0]["holder"] == "static triage.HeapScenarios.SESSIONS"
    metrics = jvm.scrape_until(lambda metrics: metrics.get_value("jvmwatch_leak_suspected") == 1)
    jvm.wait_for_stderr("suspected leak")
    jvm.kill()
    assert any(
        site.startswith("triage.HeapScenarios") for site in metrics.sum_by_label("jvmwatch_leak_suspect_bytes", "site")
    )
    report = run_cli_json("report", jvm.output_directory)
    assert (report["verdict"], report["ending"]) == ("VERDICT_LEAK", "ENDING_UNCLEAN")
    assert report["suspects"][0]["holder"] == "static triage.HeapScenarios.SESSIONS"
    assert "login" in json.dumps(report["suspects"][0]["allocation_stacks"])
    for expected_unclean in (1, 0):
        next_jvm = launch_jvm("triage.HeapScenarios", "overflowStack", options=f"dir={jvm.output_directory}")
        metrics = next_jvm.scrape_until(lambda metrics: "jvmwatch_memory_account_bytes" in metrics)
        assert metrics.get_value("jvmwatch_previous_run_unclean") == expected_unclean
        holder = "static triage.HeapScenarios.SESSIONS"
        labels = (
            {"ending": "unclean", "verdict": "leak", "holder": holder} if expected_unclean else {"ending": "orderly"}
        )
        assert metrics.get_value("jvmwatch_previous_run_info", **labels) == 1
        assert next_jvm.shut_down() == 0
        assert ("ended uncleanly" in next_jvm.stderr.text) == expected_unclean


@pytest.mark.only(where=is_representative)
def test_bounded_caches_raise_no_alarm(launch_jvm, jdk):
    jvm = launch_jvm("triage.HeapScenarios", "runBoundedCaches", runtime=jdk, flags=["-Xmx48m"])
    jvm.expect("WARMED_UP")
    metrics = jvm.scrape()
    assert metrics.get_value("jvmwatch_leak_suspected") == metrics.get_value("jvmwatch_gc_thrashing") == 0
    wait_for_healthy_verdict(jvm)
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []
    assert not list(jvm.output_directory.glob("*/report-*"))


def test_thrashing_is_reported_before_on_thrash_exit(launch_jvm):
    flags = ["-XX:-UseG1GC", "-XX:+UseSerialGC", "-Xmx64m"]
    jvm = launch_jvm("triage.HeapScenarios", "causeGcThrashing", flags=flags, options="on_thrash=exit")
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert (report["trigger"], report["verdict"]) == ("TRIGGER_THRASHING", "VERDICT_UNDERSIZED"), jvm.stderr.text
    assert report["suspects"][0]["holder"] == "static triage.HeapScenarios.CATALOG"


def test_stack_overflows_are_counted(launch_jvm, jdk):
    jvm = launch_jvm("triage.HeapScenarios", "overflowStack", runtime=jdk)
    jvm.expect("DONE")
    name = "jvmwatch_stack_overflows_total"
    assert jvm.scrape_until(lambda metrics: name in metrics).get_value(name) == 3


def test_sampling_capability_is_released_to_profiler(launch_jvm):
    profiler = f"-agentpath:{PROFILER}"
    for settings in ({"flags": [profiler]}, {"env": {"JAVA_TOOL_OPTIONS": profiler}}):
        profiled_jvm = launch_jvm("common.Idle", **settings)
        profiled_jvm.expect("READY")
        assert profiled_jvm.scrape().get_value(SAMPLING) == 0
        profiled_jvm.wait_for_stderr("profiler: granted")

    jvm = launch_jvm("common.Idle")
    jvm.expect("READY")
    assert jvm.scrape().get_value(SAMPLING) == 1
    run_cli("attach", jvm.pid, "sample=off")
    assert jvm.scrape().get_value(SAMPLING) == 0
    load = [get_jdk().get_tool("jcmd"), str(jvm.pid), "JVMTI.agent_load", PROFILER]
    subprocess.run(load, check=True, capture_output=True, timeout=TIMEOUT_SECONDS)
    jvm.expect("profiler: granted", jvm.stderr)


def test_slow_leak_ranks_above_constant_set_and_garbage_is_excluded(launch_jvm):
    # The adaptive interval gives this 3 MiB leak about 10 samples, which sometimes show no growth.
    jvm = launch_jvm("triage.SamplerScenarios", "allocateAtThreeSites", flags=["-Xmx256m"], options="sample=64k")
    jvm.expect("READY")
    suspects = run_cli_json("report", jvm.pid)["suspects"]
    assert [suspect["holder"] for suspect in suspects] == [
        "static triage.SamplerScenarios.SLOW_LEAK",
        "static triage.HeapScenarios.CATALOG",
    ]
    assert suspects[1]["trend"]["shape"] == "STABLE"
    assert jvm.scrape().get_sum("jvmwatch_gc_pause_seconds_count", cause="System.gc()") == 0


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 11)
def test_sampled_classes_unload_and_stacks_retain_names(launch_jvm, jdk):
    jvm = launch_jvm(
        "triage.SamplerScenarios", "discardLoaders", runtime=jdk, flags=["-XX:MaxMetaspaceSize=24m"], options="pprof=on"
    )

    def report_and_check_unloading():
        jvm.expect("ROUND")
        report = run_cli_json("report", jvm.pid)
        assert int(report["heap"]["objects"]) > 5000
        assert (report["resource"], report["verdict"]) != ("RESOURCE_METASPACE", "VERDICT_LEAK"), report["evidence"]
        return jvm.scrape().get_sum("jvm_classes_unloaded_total") > 1000

    wait_until(report_and_check_unloading, "1000 unloaded classes")
    assert b"SamplerScenarios$Plugin.run" in gzip.decompress(jvm.http_get("/debug/pprof/allocs"))
    assert jvm.shut_down() == 0


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 25 and runtime.collector == "zgc")
def test_samples_do_not_fill_zgc_old_generation(launch_jvm, runtime):
    jvm = launch_jvm("triage.SamplerScenarios", "allocateLargeGarbage", runtime=runtime, flags=["-Xmx512m"])
    jvm.expect("READY")
    assert jvm.scrape().get_value("jvm_memory_pool_used_bytes", pool="ZGC Old Generation") < 48 << 20


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 25)
def test_parked_virtual_threads_are_reported_as_suspect(launch_jvm, jdk):
    jvm = launch_jvm(
        "triage.SamplerScenarios", "parkVirtualThreads", runtime=jdk, flags=["-Xmx24m", "-XX:+ExitOnOutOfMemoryError"]
    )
    assert jvm.wait() == 3
    assert "VirtualThread" in json.dumps(run_cli_json("report", jvm.output_directory)["suspects"][0]), jvm.stderr.text
