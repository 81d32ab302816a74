"""The text and protobuf formats of /metrics, read by Prometheus 2 and 3."""

import contextlib
import re
import subprocess

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import read_events
from harness.comparison import wait_until_no_differences
from harness.paths import CACHE, ROOT
from harness.prometheus import PROMTOOL, Prometheus, Target
from harness.reference_exporters import NAMING_SCHEMES
from harness.runtime_filters import is_representative

PROMETHEUS_3 = CACHE / "prometheus_3/program"
PROMETHEUS_3_SKIP_REASON = "Prometheus 3 is not built"
SERVERS = {
    2: ({}, {"flags": ["--enable-feature=native-histograms"]}),
    3: ({"program": PROMETHEUS_3}, {"program": PROMETHEUS_3, "settings": {"scrape_native_histograms": True}}),
}


def run_gc_workload(launch_jvm, **settings):
    jvm = launch_jvm("agent.GcWorkload", 400, **{"flags": ["-Xmx64m"], **settings})
    jvm.expect("READY")
    jvm.send_line()
    jvm.expect("DONE")
    return jvm


@pytest.mark.parametrize("version", SERVERS)
def test_protobuf_format_matches_text_and_adds_native_histograms(launch_jvm, tmp_path, version):
    if version == 3 and not PROMETHEUS_3.exists():
        pytest.skip(PROMETHEUS_3_SKIP_REASON)
    jvms = {
        naming_scheme: run_gc_workload(launch_jvm, options=f'names={naming_scheme},label.zone=a"\\é')
        for naming_scheme in NAMING_SCHEMES
    }
    targets = [Target(jvm.port, naming_scheme) for naming_scheme, jvm in jvms.items()]
    with contextlib.ExitStack() as stack:
        text, protobuf = (
            stack.enter_context(Prometheus(tmp_path / str(i), targets, **settings))
            for i, settings in enumerate(SERVERS[version])
        )
        text.wait_for_scrapes(2)
        protobuf.wait_for_scrapes(2)

        def query_series(server, selector):
            results = server.query(selector).items()
            return {frozenset((k, float(v) if k == "le" else v) for k, v in labels): value for labels, value in results}

        non_pause_selector = '{zone="a\\"\\\\é", __name__!~"jvmwatch_gc_pause_seconds.*"}'
        constant_selector = (
            '{__name__=~".*(max_bytes|info|collection_seconds_.*)|jvm_gc_(duration|pause)_seconds_(count|sum|bucket)"}'
        )

        def find_differences():
            """The servers scrape at different times, so one can have a polled series before the other."""
            keys = query_series(text, non_pause_selector).keys() ^ query_series(protobuf, non_pause_selector).keys()
            items = query_series(text, constant_selector).items() ^ query_series(protobuf, constant_selector).items()
            return dict.fromkeys(keys | items)

        wait_until_no_differences(find_differences)
        assert len(query_series(text, constant_selector)) > 50

        pauses = sorted(int(pause["duration_nanos"]) / 1e9 for pause in read_events(jvms["otel"].pid, "gc_pause"))
        native = 'sum(jvmwatch_gc_pause_seconds{job="otel"})'
        assert protobuf.query_value(f"histogram_count({native})") == len(pauses) > 5
        assert protobuf.query_value(f"histogram_sum({native})") == pytest.approx(sum(pauses))
        for rank, pause in enumerate(pauses):
            estimate = protobuf.query_value(f"histogram_quantile({(rank + 0.5) / len(pauses)}, {native})")
            assert estimate == pytest.approx(pause, rel=2 ** (1 / 8) - 1)


@pytest.mark.parametrize("naming_scheme", NAMING_SCHEMES)
def test_families_pass_lint_and_are_documented(launch_jvm, tmp_path, naming_scheme):
    env = write_fake_cgroup(tmp_path / "sys", {"memory.max": 1 << 30, "memory.current": 1 << 28})
    jvm = run_gc_workload(launch_jvm, options=f"names={naming_scheme}", env=env)
    metrics = jvm.scrape()
    agent_text = "".join(line for line in metrics.text.splitlines(True) if re.match(r"(# \w+ )?jvmwatch_", line))
    lint = subprocess.run([PROMTOOL, "check", "metrics"], input=agent_text, text=True, capture_output=True)
    assert (lint.returncode, lint.stdout + lint.stderr) == (0, "")
    assert 100 < len(metrics.series) < 400

    documented = set()
    for before, choices, after in re.findall(r"`(\w*)(?:\{([\w,]+)\})?(\w*)`", (ROOT / "docs/metrics.md").read_text()):
        documented |= {before + choice + after for choice in choices.split(",")}
    assert set(re.findall(r"# TYPE (\w+)", metrics.text)) - documented == set()


@pytest.mark.only(where=lambda runtime: is_representative(runtime) and runtime.jdk.version >= 17)
@pytest.mark.parametrize(("tracking", "max_pause_series"), [("off", 10), ("summary", 7)])
def test_series_count_is_below_450_at_label_limits(launch_jvm, tmp_path, jdk, tracking, max_pause_series):
    bounds = {
        "jvmwatch_gc_pause_(seconds_.*|cpu_seconds_total)": max_pause_series * 16,
        "jvmwatch_threads": 25,
        "jvmwatch_(file_descriptors|memory_mappings)_by_kind": 11,
        "jvmwatch_classes_loaded": 13,
        "jvmwatch_native_live_bytes": 5 + 1,  # With the stage of jvmwatch_dropped_events_total
        "jvmwatch_leak_suspect_.*|jvmwatch_heap_exhaustion_seconds": 7,
    }
    env = write_fake_cgroup(tmp_path / "sys", {"memory.max": 1 << 30, "memory.current": 1 << 28})
    jvm = run_gc_workload(launch_jvm, runtime=jdk, flags=["-Xmx64m", f"-XX:NativeMemoryTracking={tracking}"], env=env)
    polled_families = ["jvmwatch_memory_account_bytes", "jvm_buffer_pool_used_bytes", "jvm_threads_deadlocked"]
    if tracking != "off":
        polled_families.append("jvm_native_memory_committed_bytes")
    metrics = jvm.scrape_until(lambda m: all(name in m for name in polled_families))
    constant_series = [name for name, _ in metrics.series if not re.fullmatch("|".join(bounds), name)]
    assert len(constant_series) + sum(bounds.values()) < 450


@pytest.mark.skipif(not PROMETHEUS_3.exists(), reason=PROMETHEUS_3_SKIP_REASON)
def test_otlp_metric_names_match_scraped_names_in_prometheus(launch_jvm, tmp_path):
    with Prometheus(tmp_path / "prometheus", [], program=PROMETHEUS_3, flags=["--web.enable-otlp-receiver"]) as server:
        env = {"OTEL_METRIC_EXPORT_INTERVAL": "500", "OTEL_SERVICE_NAME": "shop"}
        jvm = run_gc_workload(
            launch_jvm, options=f"names=otel,otlp=http://127.0.0.1:{server.port}/api/v1/otlp", env=env
        )

        def find_differences():
            pushed = {dict(labels)["__name__"] for labels in server.query('{job="shop", instance!=""}')}
            pushed = {name.replace("utilization_ratio", "utilization") for name in pushed - {"target_info"}}
            return dict.fromkeys(pushed ^ {name for name, _ in jvm.scrape().series})

        wait_until_no_differences(find_differences)
        assert jvm.agent_log_lines == []
