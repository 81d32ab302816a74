"""Each naming scheme, compared with its reference exporter in the same JVM."""

import collections
import re
import subprocess
import time

import pytest

from harness.cgroups import write_fake_cgroup
from harness.comparison import Tolerance, compare_series, find_tolerance, wait_until_no_differences
from harness.otlp import Receiver
from harness.prometheus import PROMTOOL
from harness.reference_exporters import NAMING_SCHEMES, start_with_reference_exporter
from harness.runtime_filters import is_representative

MIB = 1 << 20

# A reference exporter counts collections from its initialization, so compare these by their increase.
SINCE_SETUP = r"jvm_gc_(pause|concurrent|duration).*_(count|sum|bucket)|jvm_gc_memory|jvm_memory_pool_allocated"

# The reference exporter's scrape changes these values between the two reads, and it truncates times to milliseconds.
# All other values must be equal.
TOLERANCES = {
    r"jvm_gc_duration_seconds_bucket": Tolerance(absolute=5),
    r"jvm_buffer_.*bytes": Tolerance(relative=0.02),
    r"jvm_gc_overhead": Tolerance(relative=0.5, absolute=0.02, min_ratio=0.25),
    r"process_cpu_usage|system_cpu_usage|_utilization": Tolerance(relative=0.3),
    r"process_cpu_time_ns|process_(virtual|resident)|jvm_compilation": Tolerance(relative=0.1),
    r"process_(cpu_seconds|uptime)|jvm_cpu_time|system_load|_load_1m": Tolerance(absolute=0.5, min_ratio=0.5),
    r"process_(open_fds|files_open)|jvm_(file_descriptor_count|threads_state|thread_count)": Tolerance(absolute=3),
    r"jvm_gc_memory|jvm_memory_pool_allocated": Tolerance(relative=0.05, absolute=8 * MIB),
    r"jvm_memory_(pool_)?(bytes_)?(used|committed)(_bytes)?$": Tolerance(relative=0.02, absolute=5 * MIB),
}


def get_standard_series(metrics):
    """Returns the JVM series, excluding series and labels that describe the exporter."""
    return {
        (name, frozenset(normalize_label(label) for label in labels if not label[0].startswith("otel_scope_"))): value
        for (name, labels), value in metrics.series.items()
        if name.startswith(("jvm_", "process_", "system_"))
        and not name.endswith("_created")
        and name != "jvm_gc_cpu_time_ns_total"  # Not exported; see docs/metrics.md
    }


def normalize_label(label):
    return (label[0], float(label[1])) if label[0] == "le" else label


def compute_increases(current, before):
    """Subtracts `before` from the SINCE_SETUP series, and drops GC timers whose count did not increase."""
    series = {
        key: value - before.get(key, 0) if re.match(SINCE_SETUP, key[0]) else value for key, value in current.items()
    }
    idle_labels = {
        labels for (name, labels), value in series.items() if re.match("jvm_gc_.*_count", name) and value == 0
    }
    timers = r"jvm_gc_(pause|concurrent|duration)"
    return {
        (name, labels): value
        for (name, labels), value in series.items()
        if not (re.match(timers, name) and frozenset(label for label in labels if label[0] != "le") in idle_labels)
    }


def get_tolerance(reference, key):
    name, labels = key
    if re.fullmatch(r"jvm_gc_(pause|concurrent_phase_time|duration)_seconds_(sum|max)", name):
        # The agent's interval encloses the JVM's, so CPU contention only increases the agent's value. The reference
        # can exceed the true duration by 1 ms per collection.
        count = reference[name.removesuffix("_sum") + "_count", labels] if name.endswith("_sum") else 1
        min_ratio = 0.5 * (1 - 0.001 * count / reference[key]) if reference[key] else 0
        return Tolerance(relative=0.5, absolute=0.2, min_ratio=max(min_ratio, 1e-6))
    if dict(labels).get("le", 0) >= 10:
        return Tolerance()
    return find_tolerance(TOLERANCES, name)


def assert_matches_reference(exporters, normalize=dict):
    """Each series must match in at least one scrape after the last collection."""

    def scrape_both():
        return [
            normalize(get_standard_series(metrics))
            for metrics in (exporters.jvm.scrape(), exporters.scrape_reference())
        ]

    def read_after_next_poll():
        start = time.monotonic()
        exporters.jvm.scrape_until(
            lambda m: m.get_value("jvmwatch_data_age_seconds", source="counts") < time.monotonic() - start - 0.3
        )
        sides = scrape_both()
        return [
            {key: value for key, value in side.items() if re.match("jvm_gc_.*_count", key[0])} for side in sides
        ], sides

    scrape_both()
    exporters.collect_garbage()
    # GC notifications and polled cycles arrive shortly after their collections.
    previous, (counts, before) = None, read_after_next_poll()
    while counts != previous:
        previous, (counts, before) = counts, read_after_next_poll()
    exporters.collect_garbage()
    exporters.start_cpu_load()
    read_after_next_poll()

    def compare_increases():
        actual, reference = (
            compute_increases(current, baseline) for current, baseline in zip(scrape_both(), before, strict=True)
        )
        assert len(reference) > 40
        return compare_series(actual, reference, lambda key: get_tolerance(reference, key))

    wait_until_no_differences(compare_increases)
    assert exporters.jvm.agent_log_lines == []


def normalize_concurrent_series(series):
    """Merges or drops the series that differ on concurrent collectors; docs/metrics.md gives the reasons."""
    merged = collections.Counter()
    for (name, labels), value in series.items():
        if name.endswith("_max") or name == "jvm_gc_overhead" or name.startswith("jvm_gc_memory"):
            continue
        if name == "jvm_gc_pause_seconds_sum" and ("gc", "ZGC") in labels:
            continue
        is_shenandoah = dict(labels).get("gc", "").startswith("Shenandoah")
        merged[
            name,
            frozenset(
                label for label in labels if label[0] != "cause" and not (is_shenandoah and label[0] == "action")
            ),
        ] += value
    return merged


def test_client_java_0_metrics_match_reference(launch_jvm):
    with start_with_reference_exporter(launch_jvm, "client_java_0") as exporters:
        assert_matches_reference(exporters)


@pytest.mark.only(
    where=lambda r: (
        is_representative(r)
        and r.jdk.version >= 17
        and r.collector != "serial"
        or str(r) in ("8-cms", "8-serial", "11-zgc")
    )
)
def test_micrometer_metrics_match_reference(launch_jvm, runtime):
    with start_with_reference_exporter(launch_jvm, "micrometer", runtime) as exporters:
        assert_matches_reference(exporters, normalize_concurrent_series if runtime.is_concurrent else dict)
        allocated = exporters.jvm.scrape().get_value("jvm_gc_memory_allocated_bytes_total")
        assert allocated == pytest.approx(2 * 300 * MIB, rel=0.2)


def test_otel_metrics_match_reference_in_scrape_and_push(launch_jvm):
    with Receiver() as actual, Receiver() as reference:
        env = {
            "OTEL_METRICS_EXPORTER": "prometheus,otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": reference.url,
            "OTEL_METRIC_EXPORT_INTERVAL": "1000",
            "OTEL_SERVICE_NAME": "shop",
            "OTEL_RESOURCE_ATTRIBUTES": "service.name=overridden, team = a%2Cb%20c",
        }
        with start_with_reference_exporter(launch_jvm, "otel", options=f"otlp={actual.url}", env=env) as exporters:
            assert_matches_reference(exporters)
            last, expected = (side.wait_for_accepted(len(side.accepted) + 1)[-1] for side in (actual, reference))
            exporters.jvm.kill()
    assert {name: schema for name, schema in last.schemas.items() if name.startswith("jvm.")} == {
        name: schema for name, schema in expected.schemas.items() if name.startswith("jvm.")
    }
    for key in "service.name", "team":
        assert last.resource[key] == expected.resource[key]
    for name in "jvm.memory.limit", "jvm.memory.init", "jvm.cpu.count", "jvm.file_descriptor.limit":
        assert last.get_values(name) == expected.get_values(name)


@pytest.mark.parametrize("naming_scheme", NAMING_SCHEMES)
def test_constant_labels_are_escaped_and_added_to_every_series(launch_jvm, naming_scheme):
    """A series label with the same name takes precedence."""
    special_value = 'a\\b"c\u00e9\nd'
    labels = f"label.application={special_value},label.le=1,label.quantile=2,label.pool=3,label.jvm_gc_name=4"
    jvm = launch_jvm("ops.ReferenceExporter", "none", flags=["-Xmx64m"], options=f"names={naming_scheme},{labels}")
    jvm.expect("READY")
    jvm.send_line()
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvmwatch_gc_pause_seconds_count", kind="full"))
    assert all(("application", special_value) in labels for _, labels in metrics.series)
    assert metrics.get_value("jvmwatch_pool_used_bytes", pool="Metaspace") > 0
    assert metrics.get_value("jvmwatch_info", pool="3") == 1
    parsed = subprocess.run([PROMTOOL, "check", "metrics"], input=metrics.text, text=True, capture_output=True)
    # Status 3 reports style warnings, which third-party metric names and these labels cause.
    assert parsed.returncode in (0, 3), parsed.stderr


def test_system_cpu_usage_uses_cgroup_quota(launch_jvm, tmp_path):
    env = write_fake_cgroup(tmp_path / "sys", {"cpu.max": "50000 100000", "cpu.stat": "usage_usec 0"})
    jvm = launch_jvm("common.Idle", options="names=micrometer", env=env)
    jvm.scrape_until(lambda m: m.get_values("system_cpu_usage") == [0])
    (usage,) = (tmp_path / "sys").rglob("cpu.stat")
    (tmp_path / "staged").write_text("usage_usec 3600000000")
    (tmp_path / "staged").replace(usage)
    jvm.scrape_until(lambda m: m.get_values("system_cpu_usage") == [1])
