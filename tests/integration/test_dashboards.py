"""Runs every dashboard and alert query on a Prometheus server that scrapes one JVM per collector."""

import contextlib
import functools
import json
import re
import subprocess
import sys
import time

import pytest
import yaml

from harness.cgroups import write_fake_cgroup
from harness.comparison import wait_until_no_differences
from harness.dashboards import find_expressions, substitute_variables
from harness.jdks import COLLECTORS, Runtime
from harness.paths import ROOT
from harness.process import TIMEOUT_SECONDS, wait_until
from harness.prometheus import PROMTOOL, Prometheus, Target
from harness.reference_exporters import NAMING_SCHEMES
from harness.runtime_filters import is_representative

DASHBOARD_DIRECTORY = ROOT / "dashboards"
RULES = DASHBOARD_DIRECTORY / "alerts.yml"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in (DASHBOARD_DIRECTORY / "json").glob("*.json")}


def test_dashboard_json_matches_generator_output(tmp_path):
    subprocess.run([sys.executable, "-B", DASHBOARD_DIRECTORY / "generate.py", tmp_path], check=True)
    assert {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()} == DASHBOARDS


def test_queries_use_only_jvmwatch_metrics():
    for expression in find_expressions([DASHBOARDS, yaml.safe_load(RULES.read_text())]):
        assert not re.search(r"\b(jvm|process|system)_", expression)


def test_each_alert_has_rule_tests_and_runbook():
    subprocess.run([PROMTOOL, "test", "rules", DASHBOARD_DIRECTORY / "alerts_test.yml"], check=True)
    for alert in re.findall(r"alert: (\w+)", RULES.read_text()):
        assert f"## {alert}\n" in (ROOT / "docs/runbooks.md").read_text()
        assert f"runbook: docs/runbooks.md#{alert.lower()}\n" in (DASHBOARD_DIRECTORY / "alerts_test.yml").read_text()


def test_each_alert_has_for_clause():
    rules = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
    assert [rule["alert"] for rule in rules if "alert" in rule and "for" not in rule] == []


def find_empty_panels(prometheus, job, instance, skip_optional=False):
    """Returns the queries without data. `skip_optional` excludes panels that define a `noValue` text."""
    variables = {"job": job, "instance": instance, "__rate_interval": "5m"}
    now = time.time()
    empty = {}
    for name, dashboard in DASHBOARDS.items():
        for panel in dashboard["panels"]:
            if panel["type"] == "row" or (skip_optional and "noValue" in panel["fieldConfig"]["defaults"]):
                continue
            for target in panel["targets"]:
                query = substitute_variables(target["expr"], variables)
                series = prometheus.call_api("query_range", query=query, start=now - 2, end=now, step=1)["result"]
                for label in re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]):
                    assert all(label in result["metric"] for result in series)
                if not any(value not in ("NaN", "+Inf") for result in series for _, value in result["values"]):
                    empty[name, panel["title"], target["refId"]] = query
    return empty


@pytest.mark.only(where=is_representative)
def test_healthy_jvms_populate_panels_and_raise_no_alert(launch_jvm, tmp_path, jdk):
    env = write_fake_cgroup(tmp_path / "sys", {"memory.max": 1 << 31, "memory.current": 1 << 28})
    jvms = {
        collector: launch_jvm(
            "ops.SteadyWorkload",
            "churn",
            runtime=Runtime(jdk, collector),
            flags=["-Xmx96m"],
            options=f"names={NAMING_SCHEMES[i % 4]}",
            env=env,
        )
        for i, collector in enumerate(COLLECTORS[jdk.version])
    }
    targets = [Target(jvm.port, collector) for collector, jvm in jvms.items()]
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(Prometheus(tmp_path / name, targets, flags=flags, rules=[RULES]))
            for name, flags in {"text": [], "protobuf": ["--enable-feature=native-histograms"]}.items()
        ]
        for server in servers:
            server.wait_for_scrapes(3)
            for collector in jvms:
                wait_until_no_differences(
                    functools.partial(find_empty_panels, server, collector, "app", skip_optional=True)
                )
            assert server.query("count_over_time(ALERTS[1h])") == {}
            assert len(server.wait_for_data("instance:jvmwatch_threads:sum")) == len(jvms)
            assert {rule["health"] for group in server.call_api("rules")["groups"] for rule in group["rules"]} == {"ok"}


def test_only_unhealthy_jvms_are_listed_and_raise_alerts(launch_jvm, tmp_path):
    high_usage_env = write_fake_cgroup(
        tmp_path / "sys", {"memory.max": 1 << 31, "memory.current": (1 << 31) - (1 << 20)}
    )
    low_usage_env = write_fake_cgroup(tmp_path / "low-usage", {"memory.max": 1 << 31, "memory.current": 1 << 28})
    predecessor = launch_jvm("ops.SteadyWorkload", "churn", flags=["-Xmx96m"])
    wait_until(lambda: list(predecessor.output_directory.glob("*/state.pb")), "the state file")
    predecessor.kill()
    options = {"leak": f"dir={predecessor.output_directory},native=on", "cache": "", "soft": ""}
    jvms = {
        kind: launch_jvm("ops.SteadyWorkload", kind, flags=["-Xmx96m"], env=low_usage_env, options=options[kind])
        for kind in options
    }
    jvms["deadlock"] = launch_jvm("agent.FaultScenarios", "deadlock")
    jvms["near-limit"] = launch_jvm("common.Idle", flags=["-XX:-UsePerfData"], env=high_usage_env)
    targets = [Target(jvm.port, instance=name) for name, jvm in jvms.items()]
    with Prometheus(tmp_path / "prometheus", targets, rules=[RULES]) as server:
        expected = {
            ("leak", "JvmLeak"),
            ("leak", "JvmHeapFullSoon"),
            ("deadlock", "JvmDeadlock"),
            ("near-limit", "JvmNearContainerLimit"),
        }

        def get_alerts():
            return {(dict(x)["instance"], dict(x)["alertname"]) for x in server.query("count_over_time(ALERTS[1h])")}

        # Deadlock detection runs once a minute, and its first run can precede the deadlock.
        wait_until(lambda: get_alerts() >= expected, f"alerts {expected}", TIMEOUT_SECONDS + 60)
        wait_until_no_differences(functools.partial(find_empty_panels, server, "jvm", "leak"))
        (attention_panel,) = [
            panel for panel in DASHBOARDS["jvmwatch-fleet"]["panels"] if panel["title"] == "Needs attention"
        ]
        rows = server.query(substitute_variables(attention_panel["targets"][0]["expr"], {"job": ".+"}))
        assert {dict(labels)["instance"] for labels in rows} == {"leak", "deadlock", "near-limit"}
        assert {alert for alert in get_alerts() if alert[0] != "leak"} <= expected
