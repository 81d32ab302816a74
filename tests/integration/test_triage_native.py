"""Native leaks in real libraries get their call site, and a cache or retained memory is no leak."""

import json
import os
import signal

import pytest

from harness.cli import get_diagnosis, run_cli, run_cli_json
from harness.paths import ROOT, TEST_APPS, list_jars
from harness.pprof import read_megabytes_by_function
from harness.process import wait_until

SCENARIOS = "triage.NativeScenarios"
SOURCE_LINES = (ROOT / "test-apps/triage/NativeScenarios.java").read_text().splitlines()
(LEAK_LINE,) = [number for number, line in enumerate(SOURCE_LINES, 1) if line.endswith("// The leak")]
ACTIVE, LIVE_BYTES = "jvmwatch_native_sampling_active", "jvmwatch_native_live_bytes"
JARS = {"RocksDb": "rocksdb", "Zstd": "zstd", "Netty": "netty"}
# Without Unsafe, Netty uses the JDK's direct buffers, which are another resource.
NETTY_UNSAFE_FLAGS = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-Dsun.misc.unsafe.memory.access=allow",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
]
# 1,280 samples have a standard error of 2.8%, so a tolerance of 25% is 9 standard deviations.
LEAK_MEBIBYTES = 320

on_oldest_and_default_jdk = pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 25))


def start_scenario(launch_jvm, library, **settings):
    jars = list_jars(JARS[library]) if library in JARS else []
    # A killed JVM leaves its extracted libraries in java.io.tmpdir.
    flags = ["-Xmx64m", "-XX:MaxDirectMemorySize=2g", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=."]
    if library == "Netty":
        flags += NETTY_UNSAFE_FLAGS
    jvm = launch_jvm(SCENARIOS, library, TEST_APPS / "libmalloc_totals.so", classpath=jars, flags=flags, **settings)
    jvm.expect("READY")
    return jvm


def run_step(jvm, command):
    """Returns the growth of malloc's allocated bytes."""
    jvm.send_line(command)
    return int(jvm.expect(r"DONE (-?\d+)")[1])


def wait_for_report(jvm, predicate):
    """Class loading at start-up can make another resource the report's subject at first."""
    return wait_until(
        lambda: report if predicate(report := run_cli_json("report", jvm.pid)) else None, "the report", interval=1
    )


def is_native(report):
    return report["resource"] == "RESOURCE_NATIVE"


def find_request_line(report):
    """Returns the line of handleRequest in the first stack of the first suspect, or None."""
    frames = report.get("suspects", [{}])[0].get("allocation_stacks", [{}])[0].get("frames", [])
    return next((frame["line"] for frame in frames if frame["method"] == "handleRequest"), None)


def leak_and_check_suspect(jvm, native_library):
    assert "native sampling is on" in run_cli("attach", jvm.pid, "native=on").stdout
    leaked_bytes = run_step(jvm, f"leak {LEAK_MEBIBYTES}")
    report = wait_for_report(jvm, lambda report: "library" in report.get("suspects", [{}])[0])
    assert find_request_line(report) == LEAK_LINE, report
    suspect = report["suspects"][0]
    assert int(suspect["retained_bytes"]) == pytest.approx(leaked_bytes, rel=0.25)
    assert suspect["library"].startswith(native_library)
    assert suspect["library"] in [frame.get("library") for frame in suspect["allocation_stacks"][0]["native_frames"]]
    return leaked_bytes


@on_oldest_and_default_jdk
@pytest.mark.parametrize(
    ("library", "native_library"),
    [("RocksDb", "librocksdbjni"), ("Zstd", "libzstd-jni"), ("Netty", "libjvm"), ("Deflater", "libz")],
)
def test_leaking_line_is_first_suspect_with_its_bytes(launch_jvm, jdk, library, native_library):
    leak_and_check_suspect(start_scenario(launch_jvm, library, runtime=jdk), native_library)


def test_foreign_memory_leak_is_in_report_metric_and_profile_until_sampling_stops(launch_jvm):
    jvm = start_scenario(launch_jvm, "ForeignMemory", options="native=on,pprof=on")
    assert jvm.scrape().get_value(ACTIVE) == 1
    expected_bytes = pytest.approx(leak_and_check_suspect(jvm, "libjvm"), rel=0.25)
    jvm.scrape_until(lambda metrics: metrics.get_sum(LIVE_BYTES, library="libjvm.so") == expected_bytes)
    assert read_megabytes_by_function(jvm, "/debug/pprof/native")[f"{SCENARIOS}.leak"] * 2**20 == expected_bytes

    assert "native sampling is off" in run_cli("attach", jvm.pid, "native=off").stdout
    metrics = jvm.scrape()
    assert (metrics.get_value(ACTIVE), LIVE_BYTES in metrics) == (0, False)
    assert read_megabytes_by_function(jvm, "/debug/pprof/native") == {}


@on_oldest_and_default_jdk
def test_growth_starts_sampling_and_suspect_survives_sigkill(launch_jvm, jdk):
    jvm = start_scenario(launch_jvm, "RocksDb", runtime=jdk)
    assert jvm.scrape().get_value(ACTIVE) == 0
    jvm.send_line("leakEachSecond 8")
    jvm.scrape_until(lambda metrics: metrics.get_value(ACTIVE) == 1)
    (state_file,) = wait_until(lambda: list(jvm.output_directory.glob("*/state.pb")), "state.pb")

    def has_saved_leak():
        report = run_cli_json("report", state_file)
        return get_diagnosis(report) == ("NATIVE", "LEAK") and find_request_line(report) == LEAK_LINE

    def try_stop_with_saved_leak():
        """A stopped JVM cannot replace the state before it is killed."""
        if not has_saved_leak():
            return False
        os.kill(jvm.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
        if not (is_saved := has_saved_leak()):
            os.kill(jvm.pid, signal.SIGCONT)
        return is_saved

    wait_until(try_stop_with_saved_leak, "the leak in state.pb", interval=0.5)
    jvm.kill()
    report = run_cli_json("report", jvm.output_directory)
    assert (report["ending"], find_request_line(report)) == ("ENDING_UNCLEAN", LEAK_LINE)
    text = run_cli("report", jvm.output_directory).stdout
    assert all(part in text for part in ["Verdict: LEAK", "allocated by librocksdbjni", "NativeScenarios.java"]), text


def test_full_cache_that_replaces_entries_is_no_leak_for_late_sampler(launch_jvm):
    jvm = start_scenario(launch_jvm, "RocksDb", options="native=off")
    run_step(jvm, "fillCache 200")
    # A cache looks like a leak until it has been full for a good part of the run.
    full_uptime = int(run_cli_json("report", jvm.pid)["uptime_nanos"])
    wait_for_report(jvm, lambda report: int(report["uptime_nanos"]) > 2 * full_uptime)
    run_cli("attach", jvm.pid, "native=on")
    for mebibytes in (150, 400):
        run_step(jvm, f"replaceCacheEntries {mebibytes}")
        report = wait_for_report(jvm, is_native)
        assert get_diagnosis(report)[1] == "INCONCLUSIVE", report["evidence"]
        assert "replaceCacheEntries" in json.dumps(report["suspects"][0])
        assert report["suspects"][0].get("trend", {}).get("shape") != "GROWING"


def test_allocator_retention_has_no_suspect_while_sampling(launch_jvm):
    jvm = launch_jvm("triage.OffHeapScenarios", "fragmentNativeHeap", flags=["-Xmx32m"], options="native=on")
    jvm.expect("DONE")
    report = wait_for_report(jvm, is_native)
    assert (get_diagnosis(report)[1], report.get("suspects")) == ("ALLOCATOR_RETENTION", None)
