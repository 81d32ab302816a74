"""File descriptors, memory mappings and the code cache, whose exhaustion raises no OutOfMemoryError."""

import json
import re
from pathlib import Path

import pytest

from harness.cli import get_diagnosis, read_events, run_cli, run_cli_json
from harness.paths import AGENT
from harness.process import wait_until
from harness.runtime_filters import is_representative

DESCRIPTOR_LIMIT = 300
CODE_CACHE_FLAGS = ["-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:Tier3InvocationThreshold=50"]


def start_scenarios(launch_jvm, flags=(), descriptor_limit=DESCRIPTOR_LIMIT, **settings):
    wrapper = ["prlimit", "--core=0", f"--nofile={descriptor_limit}"]
    jvm = launch_jvm("triage.LimitScenarios", flags=["-Xmx128m", *flags], wrapper=wrapper, **settings)
    jvm.expect("READY")
    return jvm


def run_command(jvm, command, expected_status="DONE"):
    jvm.send_line(command)
    assert re.match(expected_status, jvm.expect("^(DONE|CAUGHT).*")[0]), jvm.stdout.text


def wait_for_failure_report(jvm):
    return run_cli_json("report", wait_until(lambda: sorted(jvm.output_directory.glob("*/report-0001.pb")))[0])


def get_suspect_methods(report):
    return {frame["method"] for frame in report["suspects"][0]["allocation_stacks"][0]["frames"]}


def leak_until_failure(jvm, kind):
    run_command(jvm, f"leak {kind}", "CAUGHT.*(Too many open files|error[=:] ?24)")


@pytest.mark.only(where=is_representative)
@pytest.mark.parametrize(
    ("scenario", "expected_kinds"),
    [
        ("stream", {"file"}),
        ("directory", {"directory"}),
        ("socket", {"socket"}),
        ("selector", {"epoll", "eventfd", "pipe"}),
        ("archive", {"file"}),
        ("process", {"pipe"}),
    ],
)
def test_descriptor_exhaustion_reports_kind_and_opening_stack(launch_jvm, jdk, scenario, expected_kinds):
    jvm = start_scenarios(launch_jvm, ["-Xcheck:jni"], runtime=jdk)
    run_command(jvm, f"churn {scenario} 1")  # Loads the classes and libraries, which needs descriptors
    leak_until_failure(jvm, scenario)
    report = wait_for_failure_report(jvm)
    assert report["resource"] == "RESOURCE_FILE_DESCRIPTORS"
    assert (int(report["limit"]["value"]), report["limit"]["setting"]) == (DESCRIPTOR_LIMIT, "ulimit -n")
    assert report["suspects"][0]["class_name"] in expected_kinds
    assert "leakHandles" in get_suspect_methods(report)
    assert "leakHandles" in json.dumps(report["failure"])
    assert "JNI" not in "\n".join(jvm.stdout_lines)


def test_uncaught_descriptor_failure_is_saved_and_keeps_exit_status(launch_jvm):
    jvm = start_scenarios(launch_jvm, ["-XX:+ExitOnOutOfMemoryError"], options="on_oom=exit")
    jvm.send_line("leak-uncaught channel")
    assert jvm.wait() == 1
    assert "out of file descriptors" in jvm.stderr.text
    assert "archive.zip: Too many open files" in jvm.stderr.text
    assert "leakHandles" in get_suspect_methods(run_cli_json("report", jvm.output_directory))


def test_requests_at_descriptor_limit_and_after_recovery_repeat_the_diagnosis(launch_jvm):
    jvm = start_scenarios(launch_jvm)
    jvm.scrape()
    run_cli_json("report", jvm.pid)  # Both servers have reserved their descriptors once they have responded
    leak_until_failure(jvm, "stream")
    expected = get_diagnosis(wait_for_failure_report(jvm))
    for _ in range(3):
        leak_until_failure(jvm, "stream")
        assert get_diagnosis(run_cli_json("report", jvm.pid)) == expected
        assert jvm.scrape().get_value("jvmwatch_resource_exhausted_total", resource="file_descriptors") >= 1
    run_command(jvm, "release")
    report = run_cli_json("report", jvm.pid)
    assert get_diagnosis(report) == expected
    assert "leakHandles" in get_suspect_methods(report)


def test_burst_beside_established_pool_is_undersized(launch_jvm):
    jvm = start_scenarios(launch_jvm)
    run_command(jvm, "fill-pool socket 240")

    def count_samples():
        return len(read_events(jvm.output_directory, "sample"))

    wait_until(lambda: list(jvm.output_directory.glob("*/events-*")))
    min_sample_count = count_samples() + 6  # One a second
    wait_until(lambda: count_samples() >= min_sample_count, interval=0.5)
    leak_until_failure(jvm, "stream")
    report = wait_for_failure_report(jvm)
    assert get_diagnosis(report) == ("FILE_DESCRIPTORS", "UNDERSIZED")
    assert "fillPool" in get_suspect_methods(report)


def test_many_stable_descriptors_are_counted_and_raise_no_warning(launch_jvm):
    jvm = start_scenarios(launch_jvm, descriptor_limit=2000)
    run_command(jvm, "fill-pool socket 1000")
    run_command(jvm, "churn stream 20000")
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvmwatch_file_descriptors_by_kind", kind="socket") >= 1000)
    assert metrics.get_value("jvmwatch_file_descriptors_limit") == 2000
    assert 1000 < metrics.get_value("jvmwatch_file_descriptors") < 1100
    assert metrics.get_sum("jvmwatch_resource_warning") == metrics.get_sum("jvmwatch_resource_exhausted_total") == 0
    assert run_cli_json("report", jvm.pid)["verdict"] in ("VERDICT_HEALTHY", "VERDICT_INCONCLUSIVE")
    assert jvm.agent_log_lines == []


def test_attached_agent_reports_opening_stack(launch_jvm):
    jvm = start_scenarios(launch_jvm, options=None)
    run_cli("attach", jvm.pid, jvm.agent_options, "--library", AGENT)
    leak_until_failure(jvm, "channel")
    assert "leakHandles" in get_suspect_methods(wait_for_failure_report(jvm))


@pytest.mark.only(where=is_representative)
def test_mapping_exhaustion_reports_mapping_stack(launch_jvm, jdk):
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    if limit > 300_000:
        pytest.skip(f"vm.max_map_count is {limit}, which takes too long to reach")
    # At the limit, a JVM crashes if it has to commit memory.
    jvm = start_scenarios(
        launch_jvm, ["-Xms128m", "-Xint", "-XX:-UseG1GC", "-XX:+UseSerialGC"], runtime=jdk, may_crash=True
    )
    jvm.scrape_until(lambda m: "jvmwatch_code_cache_used_bytes" in m)  # The agent has loaded its classes
    jvm.send_line("leak mapping")
    report = wait_for_failure_report(jvm)
    assert report["resource"] == "RESOURCE_MEMORY_MAPPINGS"
    assert (int(report["limit"]["value"]), report["limit"]["setting"]) == (limit, "vm.max_map_count")
    assert int(report["suspects"][0]["instances"]) > limit / 2
    assert "leakHandles" in get_suspect_methods(report)


def test_mapping_count_matches_kernel(launch_jvm):
    jvm = start_scenarios(launch_jvm)
    run_command(jvm, "leak mapping 5000")
    maps_file = Path(f"/proc/{jvm.pid}/maps")
    jvm.scrape_until(
        lambda m: abs(m.get_sum("jvmwatch_memory_mappings") - len(maps_file.read_text().splitlines())) < 100
    )


@pytest.mark.only(where=is_representative)
@pytest.mark.parametrize(
    "flags",
    [
        ["-XX:ReservedCodeCacheSize=3m"],
        ["-XX:ReservedCodeCacheSize=8m", "-XX:+SegmentedCodeCache", "-XX:NonNMethodCodeHeapSize=6m"],
    ],
    ids=["single", "segmented"],
)
def test_full_code_cache_is_reported(launch_jvm, jdk, flags):
    if jdk.version == 8 and "-XX:+SegmentedCodeCache" in flags:
        pytest.skip("JDK 8 has no segmented code cache")
    jvm = start_scenarios(launch_jvm, [*CODE_CACHE_FLAGS, "-XX:-UseCodeCacheFlushing", *flags], runtime=jdk)
    jvm.scrape_until(lambda m: m.get_values("jvmwatch_compiler_enabled") == [1])
    while "Compiler has been disabled" not in jvm.stdout.text + jvm.stderr.text:
        run_command(jvm, "compile-classes 200")
    for report in wait_for_failure_report(jvm), run_cli_json("report", jvm.pid):
        assert get_diagnosis(report) == ("CODE_CACHE", "UNDERSIZED")
        assert report["limit"]["setting"] == "-XX:ReservedCodeCacheSize"
    metrics = jvm.scrape()
    assert metrics.get_value("jvmwatch_compiler_enabled") == 0
    assert metrics.get_value("jvmwatch_resource_exhausted_total", resource="code_cache") >= 1
    assert jvm.shut_down() == 0


def test_interpreter_only_jvm_has_no_compiler_failure(launch_jvm, jdk):
    jvm = start_scenarios(launch_jvm, ["-Xint"], runtime=jdk)
    metrics = jvm.scrape_until(lambda m: "jvmwatch_stack_overflows_total" in m)  # The symbols have been read
    assert "jvmwatch_compiler_enabled" not in metrics
    assert metrics.get_sum("jvmwatch_resource_exhausted_total") == 0


def test_stack_memory_is_proportional_to_thread_count(launch_jvm):
    """Metaspace that is committed in pieces, and malloc's arenas, also follow inaccessible mappings."""
    jvm = start_scenarios(launch_jvm)
    run_command(jvm, "compile-classes 3000")
    stack_bytes = int(run_cli_json("report", jvm.pid)["account"]["stack_bytes"])
    thread_count = len(list(Path(f"/proc/{jvm.pid}/task").iterdir()))
    assert 4096 * thread_count < stack_bytes < 256 * 1024 * thread_count
