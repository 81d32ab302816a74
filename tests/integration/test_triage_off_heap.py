"""Metaspace, direct buffers, threads and native memory."""

import json
import re
from pathlib import Path

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import run_cli_json
from harness.limits import get_thread_limit_wrapper
from harness.paths import list_jars
from harness.process import wait_until
from harness.runtime_filters import is_representative

EXIT_ON_OOM = "-XX:+ExitOnOutOfMemoryError"


def read_and_check_report(jvm, resource, verdict):
    report = run_cli_json("report", jvm.output_directory)
    assert (report["resource"], report["verdict"]) == (f"RESOURCE_{resource}", f"VERDICT_{verdict}"), jvm.stderr.text
    return report


def test_metaspace_leak_reports_loaders_retained_by_threads(launch_jvm, jdk):
    jvm = launch_jvm(
        "triage.OffHeapScenarios", "leakLoaders", runtime=jdk, flags=["-XX:MaxMetaspaceSize=24m", EXIT_ON_OOM]
    )
    assert jvm.wait() == 3
    report = read_and_check_report(jvm, "METASPACE", "LEAK")
    assert "(limit 24 MiB, -XX:MaxMetaspaceSize), mostly for triage.OffHeapScenarios$ScriptLoader" in report["headline"]
    assert "contextClassLoader" in json.dumps(report["suspects"][0]["path"])
    assert "leakLoaders" in json.dumps(report["suspects"][0]["allocation_stacks"])
    assert "-Xmx" not in jvm.stderr.text


def test_class_space_leak_reports_generated_classes(launch_jvm):
    jvm = launch_jvm(
        "triage.OffHeapScenarios", "generateClasses", flags=["-XX:CompressedClassSpaceSize=4m", EXIT_ON_OOM]
    )
    assert jvm.wait() == 3
    report = read_and_check_report(jvm, "CLASS_METASPACE", "LEAK")
    assert report["limit"]["setting"] == "-XX:CompressedClassSpaceSize"
    assert "ScriptN" in " ".join(report["evidence"])


def test_caught_direct_buffer_oom_is_reported_without_exit(launch_jvm, jdk):
    jvm = launch_jvm(
        "triage.OffHeapScenarios", "leakDirectBuffers", runtime=jdk, flags=["-XX:MaxDirectMemorySize=16m", EXIT_ON_OOM]
    )
    jvm.expect("CAUGHT")
    assert jvm.scrape().get_value("jvmwatch_resource_exhausted_total", resource="direct_memory") == 1
    assert jvm.shut_down() == 0
    report = read_and_check_report(jvm, "DIRECT_MEMORY", "LEAK")
    assert int(report["limit"]["value"]) == 16 << 20
    assert int(report["limit"]["used"]) > 15 << 20
    assert report["suspects"][0]["holder"] == "static triage.OffHeapScenarios.RETAINED"
    assert "leakDirectBuffers" in json.dumps(report["suspects"][0]["allocation_stacks"])


@pytest.mark.only(where=lambda runtime: 17 <= runtime.jdk.version < 25)
def test_per_thread_io_buffers_are_diagnosed_as_undersized(launch_jvm, jdk):
    """On JDK 25 and later, temporary I/O buffers do not count against MaxDirectMemorySize."""
    jvm = launch_jvm(
        "triage.OffHeapScenarios",
        "fillIoBufferCaches",
        runtime=jdk,
        flags=["-XX:MaxDirectMemorySize=16m"],
        options="on_oom=exit",
    )
    assert jvm.wait() == 3
    assert "jdk.nio.maxCachedBufferSize" in read_and_check_report(jvm, "DIRECT_MEMORY", "UNDERSIZED")["advice"][0]


def test_netty_buffer_leak_reports_netty_limit(launch_jvm):
    flags = ["-XX:MaxDirectMemorySize=32m", "-Dio.netty.tryReflectionSetAccessible=true"]
    flags += ["--add-opens=java.base/java.nio=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"]
    jvm = launch_jvm("triage.OffHeapScenarios", "leakNettyBuffers", flags=flags, classpath=list_jars("netty"))
    assert jvm.wait() == 1
    report = read_and_check_report(jvm, "DIRECT_MEMORY", "LEAK")
    assert report["limit"]["setting"] == "io.netty.maxDirectMemory"
    assert int(report["limit"]["used"]) > 24 << 20


@pytest.mark.only(where=is_representative)
def test_thread_leak_reports_address_space_limit(launch_jvm, jdk):
    flags = ["-Xmx32m", "-Xss32m", "-XX:CompressedClassSpaceSize=16m", "-XX:ReservedCodeCacheSize=16m", EXIT_ON_OOM]
    wrapper = ["prlimit", f"--as={(4 << 30) + (24 << 20)}"]
    env = {"MALLOC_ARENA_MAX": "1", "MALLOC_TOP_PAD_": str(64 << 20)}
    jvm = launch_jvm("triage.OffHeapScenarios", "leakExecutors", runtime=jdk, flags=flags, wrapper=wrapper, env=env)
    assert jvm.wait() == 1
    report = read_and_check_report(jvm, "THREADS", "LEAK")
    assert "ulimit -v" in report["headline"]
    assert report["suspects"][0]["holder"] == "pool-N-thread-N"
    assert "leakExecutors" in json.dumps(report["suspects"][0]["allocation_stacks"])
    assert "The Java heap is fine" in jvm.stderr.text


def test_thread_leak_reports_process_limit(launch_jvm):
    wrapper = get_thread_limit_wrapper(100)
    jvm = launch_jvm(
        "triage.OffHeapScenarios",
        "leakExecutors",
        flags=["-XX:+PerfDisableSharedMem"],
        options="dir=off",
        wrapper=wrapper,
    )
    assert jvm.wait() == 1
    assert re.search(r"jvmwatch: out of .*100.*ulimit -u.*LEAK", jvm.stderr.text), jvm.stderr.text
    assert "pool-N-thread-N" in jvm.stderr.text


def test_freed_native_memory_is_allocator_retention(launch_jvm):
    jvm = launch_jvm("triage.OffHeapScenarios", "fragmentNativeHeap", flags=["-Xmx64m"])
    jvm.expect("DONE")
    report = run_cli_json("report", jvm.pid)
    assert (report["resource"], report["verdict"]) == ("RESOURCE_NATIVE", "VERDICT_ALLOCATOR_RETENTION")
    assert int(report["account"]["malloc_retained_bytes"]) > 100e6
    breakdown_metric = "jvmwatch_memory_account_bytes"
    parts = jvm.scrape_until(lambda metrics: metrics.get_sum(breakdown_metric, part="malloc_retained") > 100e6)
    resident = int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{jvm.pid}/status").read_text())[0]) << 10
    assert parts.get_sum(breakdown_metric) == pytest.approx(resident, rel=0.15)


def test_heap_exceeding_container_limit_is_diagnosed_as_undersized(launch_jvm, tmp_path):
    env = write_fake_cgroup(tmp_path / "system", {"memory.max": 256 << 20, "memory.current": 100 << 20})
    flags = ["-Xmx512m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=missing/x.hprof"]
    jvm = launch_jvm("common.Idle", flags=flags, env=env)
    jvm.scrape_until(lambda metrics: metrics.get_values("jvmwatch_container_memory_limit_bytes") == [256 << 20])
    wait_until(lambda: list(jvm.output_directory.glob("*/state.pb")), "state.pb")
    jvm.wait_for_stderr("warning: Heap plus non-heap exceeds the container's limit")
    jvm.wait_for_stderr("warning: The heap dump will fail")
    jvm.kill()
    assert read_and_check_report(jvm, "NATIVE", "UNDERSIZED")["ending"] == "ENDING_UNCLEAN"
