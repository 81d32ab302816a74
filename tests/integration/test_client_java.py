"""The standard metric families, compared with Prometheus's Java client in the same JVM."""

import gzip
import math

from harness.comparison import Tolerance, compare_series, find_tolerance, wait_until_no_differences
from harness.metrics import Metrics
from harness.paths import list_jars

MIB = 1 << 20

# The client's scrape changes these values between the two reads. All other values must be equal.
TOLERANCES = {
    r"process_open_fds|jvm_threads_state": Tolerance(absolute=3),
    r"process_(cpu_seconds|virtual|resident)|jvm_compilation": Tolerance(relative=0.2),
    r"jvm_memory_pool_allocated": Tolerance(relative=0.35, absolute=24 * MIB),
    r"jvm_memory_(pool_)?(used|committed)_bytes": Tolerance(relative=0.02, absolute=3 * MIB),
    r"jvm_native_memory": Tolerance(relative=0.3, absolute=16 * MIB),
}


def find_differences(jvm):
    jvm.send_line()
    jvm.expect("WRITTEN")
    reference = Metrics((jvm.directory / "client_java.txt").read_text()).series
    actual = {key: value for key, value in jvm.scrape().series.items() if not key[0].startswith("jvmwatch_")}
    assert len(reference) > 60

    def get_tolerance(key):
        # The client overcounts: it treats these collectors' empty pause notifications as zero usage.
        if key[0] == "jvm_memory_pool_allocated_bytes_total" and jvm.runtime.is_concurrent:
            return Tolerance(absolute=math.inf)
        return find_tolerance(TOLERANCES, key[0])

    return compare_series(actual, reference, get_tolerance)


def assert_matches_reference(jvm):
    jvm.expect("WRITTEN")
    wait_until_no_differences(lambda: find_differences(jvm))


def test_names_labels_and_values_match_client_java(launch_jvm, runtime):
    flags = ["-Xmx128m", "-Xms128m", "-XX:TieredStopAtLevel=1"]
    jvm = launch_jvm("agent.ClientJavaExporter", runtime=runtime, flags=flags, classpath=list_jars("client_java"))
    assert_matches_reference(jvm)
    assert jvm.agent_log_lines == []


def test_native_memory_tracking_matches_client_java(launch_jvm):
    jvm = launch_jvm(
        "agent.ClientJavaExporter", flags=["-XX:NativeMemoryTracking=summary"], classpath=list_jars("client_java")
    )
    assert_matches_reference(jvm)
    jvm.scrape_until(lambda m: m.get_sum("jvm_native_memory_committed_bytes", pool="Java Heap") > MIB)


def test_response_is_gzipped_when_accepted(launch_jvm):
    jvm = launch_jvm("common.Idle")
    jvm.scrape_until(lambda m: "jvm_threads_current" in m)
    assert "jvm_threads_current" in Metrics(
        gzip.decompress(jvm.http_get(headers={"Accept-Encoding": "br, GZIP"})).decode()
    )
    assert jvm.http_get(headers={"Accept-Encoding": "gzip;q=0"}).startswith(b"# HELP")
