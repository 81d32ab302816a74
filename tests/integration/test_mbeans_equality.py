"""The agent's MBean series equal those of jmx_exporter's collector in the same JVM."""

import json
import re
from random import Random

import pytest

from harness.jmx_collector import (
    CONFIGS,
    CollectorError,
    create_collector_flag,
    list_mbean_series,
    run_collector_command,
    scrape_collector,
    start_server,
    wait_until_equal_to_collector,
)
from harness.jmx_rules import generate_config
from harness.tomcat import Tomcat

FAST_START = "-XX:TieredStopAtLevel=1"
WRAPPED_SERVER = "-Djavax.management.builder.initial=mbeans.GeneratedMbeans$WrappingBuilder"


def launch_generated_mbeans(launch_jvm, directory, options, flags=(), **settings):
    flags = [create_collector_flag(directory), FAST_START, *flags]
    jvm = launch_jvm("mbeans.GeneratedMbeans", 1, options=options, flags=flags, **settings)
    jvm.expect("READY")
    return jvm


def test_default_format_equals_collector(launch_jvm, tmp_path, jdk):
    jvm = launch_generated_mbeans(launch_jvm, tmp_path, "mbeans=on", ["-Xcheck:jni"], runtime=jdk)
    (empty_config := tmp_path / "empty.yml").touch()
    metrics = wait_until_equal_to_collector(jvm, empty_config)
    assert len(list_mbean_series(metrics)) > 300
    assert "java_lang_Memory_HeapMemoryUsage_used" in metrics
    assert "jvm_memory_used_bytes" in metrics

    # The help text of a family with several series depends on their order.
    single_names = {name for name, _ in list_mbean_series(metrics) if len(metrics.get_values(name)) == 1}
    actual_help, expected_help = (
        {name: text for name, text in re.findall(r"# HELP (app\S+) (.*)", scrape.text) if name in single_names}
        for scrape in (metrics, scrape_collector(jvm, empty_config))
    )
    assert actual_help == expected_help != {}
    # JDK 8's launcher and some of JDK 11's native methods cause warnings of their own.
    assert not re.findall(
        r"(?m)^WARNING.*(?<!CallStaticObjectMethod)$(?!\n\tat com\.sun\.management\.)", jvm.stdout.text
    )
    assert jvm.agent_log_lines == []


@pytest.mark.parametrize("flags", [[], [WRAPPED_SERVER]], ids=["jdk_server", "wrapped_server"])
def test_generated_rules_equal_collector(launch_jvm, tmp_path, flags, select_scale):
    (config := tmp_path / "config.yml").write_text("rules: []")
    jvm = launch_generated_mbeans(launch_jvm, tmp_path, f"mbeans={config}", flags)
    seeds = range(1000 * len(flags), 1000 * len(flags) + select_scale(30, 400))
    series_counts = []
    for seed in seeds:
        (reference_config := tmp_path / f"{seed}.yml").write_text(json.dumps(generate_config(Random(seed)), indent=1))
        reload_count = jvm.scrape().get_value("jmx_config_reload_success_total")
        (tmp_path / "new.yml").write_text(reference_config.read_text())
        (tmp_path / "new.yml").replace(config)
        jvm.scrape_until(lambda metrics, count=reload_count: metrics.get_sum("jmx_config_reload_success_total") > count)
        try:
            for _ in range(2):
                series_counts.append(len(list_mbean_series(wait_until_equal_to_collector(jvm, reference_config))))
                run_collector_command(jvm, "call", "mbeans.GeneratedMbeans", "mutate")
        except CollectorError:
            continue  # For example a duplicate series, for which it fails the whole scrape
    assert sum(count > 0 for count in series_counts) > len(seeds)


def test_kafka_equals_collector(tmp_path):
    config = CONFIGS / "kafka.yml"
    with start_server(tmp_path, "kafka", 4, options=f"mbeans={config}", flags=[FAST_START]) as jvm:
        metrics = wait_until_equal_to_collector(jvm, config)
        assert len(list_mbean_series(metrics)) > 3000
        assert len(metrics.get_values("kafka_log_log_size", topic="orders")) == 4
        assert metrics.get_value("kafka_raft_state", state="leader") == 1


@pytest.mark.parametrize(
    ("server", "family"), [("zookeeper", "zookeeper_packets_total"), ("activemq", "activemq_Memory_ratio")]
)
def test_server_equals_collector(tmp_path, server, family):
    config = CONFIGS / "servers.yml"
    with start_server(tmp_path, server, options=f"mbeans={config}", flags=[FAST_START]) as jvm:
        metrics = wait_until_equal_to_collector(jvm, config)
        assert family in metrics
        assert "jvm_memory_used_bytes" not in metrics


def test_tomcat_equals_collector(tmp_path):
    config = CONFIGS / "servers.yml"
    with Tomcat(tmp_path, options=f"mbeans={config}", flags=[create_collector_flag(tmp_path), FAST_START]) as jvm:
        jvm.wait_for_stderr("Server startup in")
        metrics = wait_until_equal_to_collector(jvm, config)
        assert metrics.get_value("tomcat_Server_state", state="STARTED") == 1
        assert "tomcat_GlobalRequestProcessor_requestCount" in metrics
