"""Dashboard queries return the same results from the agent as from the exporter that they were written for."""

import contextlib
import json
import math
import re
import time

import pytest
import yaml

from harness.comparison import Tolerance, compare_series, find_tolerance, wait_until_no_differences
from harness.dashboards import find_expressions, substitute_variables
from harness.paths import ROOT
from harness.prometheus import Prometheus, Target
from harness.reference_exporters import NAMING_SCHEMES, start_with_reference_exporter

DASHBOARD_DIRECTORY = ROOT.parent / "shared/data/dashboards"
MIB = 1 << 20

# File name: naming scheme, and the minimum number of JVM queries with data from the reference exporter.
FILES = {
    "grafana-jvm-mixin.json": ("client_java", 27),
    "strimzi-kafka.json": ("client_java", 5),
    "awesome-prometheus-alerts-jvm.yml": ("client_java", 9),
    "strimzi-kafka-0.41.json": ("client_java_0", 5),
    "grafana-spring-boot-mixin.json": ("micrometer", 30),
    "otel-lgtm-jvm.json": ("otel", 5),
}
# Queries in the style of JVM dashboards, by naming scheme. Each must have data.
TYPICAL_QUERIES = {
    "client_java": [
        "sum by (area) (jvm_memory_used_bytes)",
        'jvm_memory_max_bytes{area="heap"}',
        "sum by (gc) (rate(jvm_gc_collection_seconds_count[$__rate_interval]))",
        "sum(rate(jvm_gc_collection_seconds_sum[$__rate_interval]))",
        "rate(process_cpu_seconds_total[$__rate_interval]) * 100",
        "jvm_threads_daemon",
    ],
    "client_java_0": [
        "sum by (area) (jvm_memory_bytes_used)",
        'jvm_memory_bytes_max{area="heap"}',
        "sum by (gc) (rate(jvm_gc_collection_seconds_count[$__rate_interval]))",
        "jvm_threads_current",
    ],
    "micrometer": [
        "sum by (area) (jvm_memory_used_bytes)",
        "sum by (action) (rate(jvm_gc_pause_seconds_count[$__rate_interval]))",
        "sum(rate(jvm_gc_pause_seconds_sum[$__rate_interval]))",
        "rate(jvm_gc_memory_allocated_bytes_total[$__rate_interval])",
        "process_cpu_usage * 100",
        "jvm_threads_live_threads",
    ],
    "otel": [
        'sum(jvm_memory_used_bytes{jvm_memory_type="heap"})',
        "sum(rate(jvm_gc_duration_seconds_sum[$__rate_interval]))",
        "jvm_cpu_recent_utilization",
        "jvm_cpu_count",
    ],
}
KAFKA_LABELS = {"namespace": "n", "kubernetes_pod_name": "c-0", "strimzi_io_name": "c-kafka", "container": "kafka"}

# The two exporters are scraped at different times. Queries that match no pattern must be equal.
TOLERANCES = {
    r"cpu_usage|cpu_recent_utilization": Tolerance(relative=0.3),
    r"rate\(.*_max\{": Tolerance(absolute=0.3),  # The rate of a gauge: only its labels are comparable
    r"rate\(jvm_classes": Tolerance(absolute=30),  # The reference exporter loads classes during a scrape
    r"rate\(": Tolerance(relative=0.5, absolute=0.01, min_ratio=0.25),
    r"uptime|time\(\)|load_average|open_f|open_files|threads_state|thread_count": Tolerance(absolute=3),
    r"(used|committed|resident).*\)\s*/": Tolerance(relative=0.15),
    r"used|committed|resident": Tolerance(relative=0.05, absolute=5 * MIB),
    r"": Tolerance(absolute=1e-3),
}


def read_jvm_queries(name):
    parse = json.loads if name.endswith(".json") else yaml.safe_load
    for expression in dict.fromkeys(find_expressions(parse((DASHBOARD_DIRECTORY / name).read_text()))):
        if re.search(r"\b(jvm|process|system)_", expression):
            yield expression
            # An inactive alert returns no series, so also compare its expression without the threshold.
            if name.endswith(".yml"):
                yield re.sub(r" > [\d.]+( and .*)?$", "", expression)


def compare_query_results(launch_jvm, tmp_path, queries):
    """Asserts that each (naming scheme, expression) in `queries` has matching results. Returns those with data."""
    with contextlib.ExitStack() as stack:
        jvms = {
            naming_scheme: stack.enter_context(start_with_reference_exporter(launch_jvm, naming_scheme))
            for naming_scheme in NAMING_SCHEMES
        }
        targets = [
            Target(port, naming_scheme, labels={**KAFKA_LABELS, "side": side})
            for naming_scheme, exporters in jvms.items()
            for side, port in (("jvmwatch", exporters.jvm.port), ("reference", exporters.reference_port))
        ]
        for exporters in jvms.values():
            exporters.collect_garbage()
            exporters.scrape_reference()
        prometheus = stack.enter_context(Prometheus(tmp_path / "prometheus", targets))
        prometheus.wait_for_scrapes(1)
        start = time.time()
        prometheus.wait_for_data(f"min(timestamp(up)) > {start}")
        for exporters in jvms.values():
            exporters.collect_garbage()
        for naming_scheme in ("micrometer", "otel"):  # The schemes with CPU usage gauges
            jvms[naming_scheme].start_cpu_load()
        prometheus.wait_for_data(f"min(timestamp(up)) > {time.time() + 2}")

        def query_side(expression, naming_scheme, side, now):
            variables = {"job": ".+", "instance": ".+", "kubernetes_namespace": "n", "strimzi_cluster_name": "c"}
            window = f"{math.ceil((now - start) * 1000)}ms"
            query = substitute_variables(expression, {**variables, "kafka_broker": ".*", "__rate_interval": window})
            query = re.sub(r"\b((?:jvm|process|system)_\w+)(?=[\[) ]|$)", r"\1{}", query).replace("[5m]", f"[{window}]")
            results = prometheus.query(query.replace("{", f'{{job="{naming_scheme}",side="{side}",'), now)
            return {
                frozenset(label for label in labels if not re.match("side|otel_scope", label[0])): v
                for labels, v in results.items()
            }

        with_data = set()

        def find_differences():
            results, now = {}, time.time()
            for naming_scheme, expression in queries:
                actual, reference = (
                    query_side(expression, naming_scheme, side, now) for side in ("jvmwatch", "reference")
                )
                tolerance = find_tolerance(TOLERANCES, expression)
                # The agent also counts collections before the reference exporter's initialization; their rate is 0.
                actual = {key: value for key, value in actual.items() if key in reference or value > 0}
                if reference:
                    with_data.add((naming_scheme, expression))
                if differences := compare_series(actual, reference, lambda _, tolerance=tolerance: tolerance):
                    results[naming_scheme, " ".join(expression.split())] = differences
            return results

        wait_until_no_differences(find_differences)
    return with_data


def test_typical_queries_match_reference_exporters(launch_jvm, tmp_path):
    queries = {(scheme, expression) for scheme, expressions in TYPICAL_QUERIES.items() for expression in expressions}
    assert compare_query_results(launch_jvm, tmp_path, queries) == queries


@pytest.mark.skipif(not DASHBOARD_DIRECTORY.exists(), reason="third-party dashboards are not available")
def test_third_party_queries_match_reference_exporters(launch_jvm, tmp_path):
    assert {path.name for path in DASHBOARD_DIRECTORY.iterdir()} == FILES.keys()
    queries = {name: [(scheme, query) for query in read_jvm_queries(name)] for name, (scheme, _) in FILES.items()}
    with_data = compare_query_results(launch_jvm, tmp_path, set().union(*queries.values()))
    for name, (_, min_count) in FILES.items():
        assert len(with_data.intersection(queries[name])) >= min_count, name
