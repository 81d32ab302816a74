"""Heap exhaustion produces a diagnosis and does not change how the JVM exits."""

import json
import subprocess

import pytest

from harness.cli import read_events, run_cli, run_cli_json
from harness.jdks import NO_PACING
from harness.runtime_filters import is_representative

SMALL_HEAP_FLAGS = ["-Xmx48m"]
EXIT_ON_OOM_FLAGS = [*SMALL_HEAP_FLAGS, "-XX:+ExitOnOutOfMemoryError"]


def get_headlines(jvm):
    return [line for line in jvm.agent_log_lines if line.startswith("jvmwatch: out of")]


def get_method_names(sites):
    return {frame["method"] for site in sites for frame in site["frames"]}


# Under CPU contention, JDK 11's ZGC fails allocations before the leak has grown.
@pytest.mark.only(where=lambda runtime: str(runtime) != "11-zgc")
def test_leak_is_ranked_above_larger_cache(launch_jvm, runtime):
    flags = ["-Xmx64m", "-XX:+ExitOnOutOfMemoryError"]
    jvm = launch_jvm("triage.HeapScenarios", "leakWithLargerCache", runtime=runtime, flags=[*flags, *NO_PACING])
    assert jvm.wait() == 3
    assert "Terminating due to java.lang.OutOfMemoryError" in jvm.stdout.text
    report = run_cli_json("report", jvm.output_directory)
    assert (report["resource"], report["verdict"]) == ("RESOURCE_HEAP", "VERDICT_LEAK"), jvm.stderr.text
    leak = report["suspects"][0]
    assert leak["holder"] == "static triage.HeapScenarios.SESSIONS", jvm.stderr.text
    assert "JNI local" not in json.dumps(leak.get("other_path"))
    if runtime.jdk.version >= 11:
        assert "login" in get_method_names(leak["allocation_stacks"][:1])
    assert len(get_headlines(jvm)) == 1
    assert " UTC (limit 64 MiB, -Xmx). Verdict: LEAK" in get_headlines(jvm)[0]
    assert "static triage.HeapScenarios.SESSIONS" in jvm.stderr.text
    assert all(path.stat().st_size < 1_000_000 for path in jvm.output_directory.glob("*/report-*.pb"))


@pytest.mark.only(where=is_representative)
@pytest.mark.parametrize(
    ("scenario", "verdict", "expected_name"),
    [
        ("leakQuickly", "LEAK", "SESSIONS"),
        ("leakThenExport", "LEAK", "SESSIONS"),
        ("growBuffer", "LEAK", "LOG"),
        ("allocateSpike", "SPIKE", "exportAllRows"),
        ("requestOversizedArray", "OVERSIZED_REQUEST", "requestOversizedArray"),
        ("exceedArraySizeLimit", "OVERSIZED_REQUEST", "exceedArraySizeLimit"),
        ("fillUndersizedHeap", "UNDERSIZED", "CATALOG"),
    ],
)
def test_verdict_matches_scenario(launch_jvm, jdk, scenario, verdict, expected_name):
    jvm = launch_jvm("triage.HeapScenarios", scenario, runtime=jdk, flags=EXIT_ON_OOM_FLAGS)
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert report["verdict"] == f"VERDICT_{verdict}", jvm.stderr.text
    assert expected_name in json.dumps(report["suspects"][0]), jvm.stderr.text


@pytest.mark.parametrize(
    ("scenario", "expected_path_element", "consumer"),
    [
        ("leakThreadLocals", "threadLocals", None),
        ("leakListeners", "cleanupActions", None),
        ("growBacklog", "workQueue", "callBlockedServer"),
        ("blockFinalizer", "triage.HeapScenarios$Handle", "callBlockedServer"),
    ],
)
def test_leak_pattern_reports_path_and_consumer(launch_jvm, scenario, expected_path_element, consumer):
    jvm = launch_jvm("triage.HeapScenarios", scenario, flags=["-Xmx32m", "-XX:+ExitOnOutOfMemoryError"])
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert report["verdict"] == "VERDICT_LEAK", jvm.stderr.text
    assert expected_path_element in json.dumps(report["suspects"][0]["path"]), jvm.stderr.text
    if consumer:
        assert consumer in get_method_names(report["suspects"][0]["consumers"]), jvm.stderr.text


def test_sixteen_failing_threads_produce_one_report_and_complete_dump(launch_jvm, jdk):
    jvm = launch_jvm(
        "triage.HeapScenarios",
        "leakOnSixteenThreads",
        runtime=jdk,
        flags=[*EXIT_ON_OOM_FLAGS, "-XX:+HeapDumpOnOutOfMemoryError"],
    )
    assert jvm.wait() == 3
    assert len(get_headlines(jvm)) == 1
    [dump] = jvm.directory.glob("*.hprof*")
    analysis = run_cli_json("heap", dump)
    assert not analysis.get("truncated")
    assert analysis["suspects"][0]["holder"] == run_cli_json("report", jvm.output_directory)["suspects"][0]["holder"]


def test_each_restart_writes_report_although_dump_path_exists(launch_jvm, tmp_path):
    flags = [*EXIT_ON_OOM_FLAGS, "-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={tmp_path}/x.hprof"]
    for run_index in range(5):
        jvm = launch_jvm("triage.HeapScenarios", "leakQuickly", flags=flags, options=f"dir={tmp_path}/runs,keep=512k")
        assert jvm.wait() == 3
        assert len(get_headlines(jvm)) == 1
        assert ("The heap dump will fail" in jvm.stderr.text) == (run_index > 0)
    assert len(list(tmp_path.glob("runs/*/report-0001.pb"))) == 5
    assert sum(path.stat().st_size for path in tmp_path.glob("runs/*/*")) <= 512 << 10


@pytest.mark.only(where=lambda runtime: runtime.collector == "parallel" and runtime.jdk.version in (8, 17))
def test_gc_overhead_limit_is_diagnosed_as_heap_exhaustion(launch_jvm, runtime):
    flags = ["-Xmx16m", "-XX:GCTimeLimit=1", "-XX:GCHeapFreeLimit=25"]
    for _ in range(5):  # The heap sometimes fills before the JVM reaches the GC overhead limit
        jvm = launch_jvm("triage.HeapScenarios", "leakSlowly", runtime=runtime, flags=flags)
        assert jvm.wait() == 1
        report = run_cli_json("report", jvm.output_directory)
        if report["failure"]["description"] != "Java heap space":
            break
    assert report["failure"]["description"] == "GC overhead limit exceeded"
    assert (report["resource"], report["verdict"]) == ("RESOURCE_HEAP", "VERDICT_LEAK"), jvm.stderr.text
    assert report["suspects"][0]["holder"] == "static triage.HeapScenarios.SESSIONS"


def test_caught_oom_is_reported_once_and_exits_only_with_on_oom_exit(launch_jvm):
    flags = ["-Xmx16m", "-XX:-UseGCOverheadLimit"]  # That limit also fails allocations after the recovery
    jvm = launch_jvm("triage.HeapScenarios", "catchOom", flags=flags)
    exiting_jvm = launch_jvm("triage.HeapScenarios", "catchOom", flags=flags, options="on_oom=exit")
    jvm.expect("RECOVERED")
    assert jvm.scrape().get_value("jvmwatch_resource_exhausted_total", resource="heap") >= 10
    assert jvm.shut_down() == 0
    assert len(get_headlines(jvm)) == 1
    assert exiting_jvm.wait() == 3
    assert (
        run_cli_json("report", exiting_jvm.output_directory)["suspects"][0]["holder"]
        == "static triage.HeapScenarios.chain"
    )


def test_recording_is_complete_when_heap_is_full_at_exit(launch_jvm, jdk, tmp_path):
    jvm = launch_jvm("triage.OomAtExit", runtime=jdk, flags=["-Xmx32m"])
    assert jvm.wait() == 1
    assert len(get_headlines(jvm)) == 1
    assert "vm_exit" in read_events(jvm.output_directory)[-1]
    [path] = jvm.output_directory.glob("*/report-0001.pb")
    assert "static triage.OomAtExit.RETAINED" in run_cli("report", path, "--html", tmp_path / "page.html").stdout
    assert "triage.OomAtExit.RETAINED" in (tmp_path / "page.html").read_text()


def test_report_rejects_other_file_format(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert "is not a jvmwatch report" in run_cli("report", tmp_path / "notes.txt", expected_status=1).stderr


def test_exit_on_oom_flag_works_as_pid_1(launch_jvm):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare is not permitted")
    jvm = launch_jvm(
        "triage.HeapScenarios", "catchOom", flags=["-Xmx16m", "-XX:+ExitOnOutOfMemoryError"], wrapper=unshare
    )
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert (report["run"]["pid"], report["suspects"][0]["holder"]) == (1, "static triage.HeapScenarios.chain")
