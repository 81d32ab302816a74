"""The `mbeans` option: when and what it reads, its errors, and applications that misbehave."""

import pytest

from harness.otlp import Receiver
from harness.process import wait_until

RULES = """includeObjectNames: ['app:*']
rules:
  - pattern: app<type=(\\w+)><>(Reads|Value|Added|HasContextClassLoader)
    name: app_$2
  - pattern: 'app<type=Other><>(\\w+): (.+)'
    name: other
    value: 1
"""


def write_atomically(path, text):
    path.with_suffix(".new").write_bytes(text.encode())
    path.with_suffix(".new").replace(path)


def send_command(jvm, command):
    """Returns the number of MBean servers and of reads of unexported attributes."""
    jvm.send_line(command)
    return tuple(map(int, jvm.expect(r"READY (\d+) (\d+)").groups()))


def get_age(metrics):
    return metrics.get_value("jvmwatch_data_age_seconds", source="mbeans")


@pytest.fixture
def config(tmp_path):
    write_atomically(tmp_path / "rules.yml", RULES)
    return tmp_path / "rules.yml"


@pytest.fixture
def launch_scenarios(launch_jvm, config):
    def launch(options="", **settings):
        jvm = launch_jvm("mbeans.MbeanScenarios", options=f"mbeans={config},{options}", **settings)
        jvm.expect("READY")
        send_command(jvm, "register")
        return jvm

    return launch


def test_does_not_create_mbean_server(launch_jvm, config, jdk):
    jvm = launch_jvm("mbeans.MbeanScenarios", options=f"mbeans={config}", runtime=jdk)
    jvm.expect("READY 0")
    metrics = jvm.scrape_until(lambda metrics: "jmx_scrape_duration_seconds" in metrics)
    assert metrics.get_value("jmx_scrape_error") == 0
    assert send_command(jvm, "count_servers") == (0, 0)
    send_command(jvm, "register")
    assert jvm.scrape_until(lambda metrics: "app_Reads" in metrics).get_value("app_HasContextClassLoader") == 1
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []


def test_reads_only_exported_attributes_and_follows_changes(launch_scenarios):
    jvm = launch_scenarios()
    jvm.scrape_until(lambda metrics: metrics.get_sum("app_Reads") >= 5)
    assert send_command(jvm, "add_attribute") == (1, 0)
    jvm.scrape_until(lambda metrics: metrics.get_values("app_Added") == [5])
    jvm.send_line("unload")
    jvm.expect("REPLACED")
    jvm.scrape_until(lambda metrics: metrics.get_sum("app_Reads") < 5)
    send_command(jvm, "")  # Returns once the unregistered MBean has been collected
    jvm.scrape_until(lambda metrics: "app_Reads" not in metrics)


def test_hanging_getter_blocks_neither_scrapes_nor_other_mbeans(launch_scenarios):
    jvm = launch_scenarios()
    jvm.scrape_until(lambda metrics: "app_Value" in metrics)
    send_command(jvm, "hang")
    blocked = jvm.scrape_until(lambda _: "HANGING" in jvm.stdout.lines)
    metrics = jvm.scrape_until(lambda metrics: metrics.get_value("app_Reads") > blocked.get_value("app_Reads") + 2)
    assert metrics.get_value("app_Value") == 1
    assert get_age(metrics) >= 2
    assert metrics.get_value("jmx_scrape_error") == 1
    jvm.wait_for_stderr("MBean app:type=Faulty does not respond")
    assert jvm.stdout.lines.count("HANGING") == 1

    send_command(jvm, "release")
    jvm.scrape_until(lambda metrics: (metrics.get_value("app_Value"), metrics.get_value("jmx_scrape_error")) == (2, 0))


def test_hanging_getter_does_not_block_exit(launch_scenarios):
    jvm = launch_scenarios()
    send_command(jvm, "hang")
    jvm.scrape_until(lambda _: "HANGING" in jvm.stdout.lines)
    assert jvm.shut_down() == 0


def test_out_of_memory_error_in_getter_is_not_reported(launch_scenarios):
    jvm = launch_scenarios("on_oom=exit", flags=["-Xmx64m"])
    send_command(jvm, "exhaust_in_getter")
    assert "app_Value" not in jvm.scrape_until(lambda metrics: metrics.get_sum("app_Reads") >= 2)
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []


def test_full_heap_gives_last_values_with_their_age(launch_scenarios):
    jvm = launch_scenarios("snapshot=off", flags=["-Xmx32m"])
    jvm.scrape_until(lambda metrics: "app_Reads" in metrics)
    jvm.send_line("fill_heap")
    jvm.expect("FULL")
    first = jvm.scrape_until(lambda metrics: get_age(metrics) > 1)
    later = jvm.scrape_until(lambda metrics: get_age(metrics) > get_age(first) + 0.5)
    assert later.get_value("app_Reads") == first.get_value("app_Reads")
    assert "jvm_memory_used_bytes" in later
    send_command(jvm, "")
    jvm.scrape_until(lambda metrics: metrics.get_value("app_Reads") > later.get_value("app_Reads"))


def test_invalid_edit_keeps_last_rules_and_logs_once(launch_scenarios, config):
    jvm = launch_scenarios()
    write_atomically(config, RULES.replace("(Reads|", "(Reads|("))
    metrics = jvm.scrape_until(lambda metrics: metrics.get_value("jmx_config_reload_failure_total") >= 3)
    assert "app_Reads" in metrics
    write_atomically(config, "\ufeff" + RULES.replace("app_$2", "renamed_$2").replace("\n", "\r\n") + "typo: 1\r\n")
    metrics = jvm.scrape_until(lambda metrics: "renamed_Reads" in metrics)
    assert metrics.get_value("jmx_config_reload_success_total") == 1
    assert "app_Reads" not in metrics
    jvm.shut_down()
    error, warning = jvm.agent_log_lines
    assert error.startswith(f"jvmwatch: {config}:3: cannot use pattern")
    assert warning == f"jvmwatch: {config}:8: unknown key typo is ignored"


def test_invalid_file_costs_only_mbean_metrics_until_fixed(launch_jvm, launch_scenarios, config):
    write_atomically(config, "rules:\n  - name: x\n")
    assert launch_jvm("mbeans.MbeanScenarios", options=f"mbeans={config},strict=on").wait() != 0
    jvm = launch_scenarios()
    metrics = jvm.scrape_until(lambda metrics: "jvm_memory_used_bytes" in metrics)
    assert metrics.get_value("jvmwatch_feature_disabled", feature="mbeans") == 1
    write_atomically(config, RULES)
    assert not jvm.scrape_until(lambda metrics: "app_Reads" in metrics).get_values(
        "jvmwatch_feature_disabled", feature="mbeans"
    )
    jvm.shut_down()
    assert jvm.agent_log_lines == [
        f"jvmwatch: {config}:2: a rule with a name or a value needs a pattern; no MBeans are exported"
    ]


def test_otlp_has_mbean_series(launch_scenarios):
    with Receiver() as receiver:
        launch_scenarios(f"otlp={receiver.url}", env={"OTEL_METRIC_EXPORT_INTERVAL": "200"})
        request = wait_until(lambda: next((r for r in receiver.accepted[:] if "app_Value" in r.metrics), None))
    assert request.get_values("app_Value") == {frozenset(): 1}
    assert request.metrics["app_Value"].HasField("gauge")
