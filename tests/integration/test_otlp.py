"""otlp=URL with a scripted receiver and, with --matrix, the OpenTelemetry Collector's receiver."""

import contextlib
import itertools
import json
import os
import re
import time
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse

from harness.otlp import Receiver, ScriptedResponse, get_attributes
from harness.paths import CACHE
from harness.ports import reserve_port
from harness.process import Process, wait_until

SHORT_INTERVAL_ENV = {"OTEL_METRIC_EXPORT_INTERVAL": "100"}


def get_dropped_count(metrics):
    return metrics.get_value("jvmwatch_dropped_events_total", stage="otlp")


def is_failing(metrics):
    return metrics.get_values("jvmwatch_feature_disabled", feature="otlp") == [1]


def test_final_export_includes_last_collection(launch_jvm, jdk):
    with Receiver() as receiver:
        options = f"otlp={receiver.url},listen=off,label.team=blue"
        jvm = launch_jvm("ops.ReferenceExporter", "none", runtime=jdk, flags=["-Xmx64m"], options=options)
        jvm.expect("READY")
        jvm.send_line()
        jvm.expect("READY")
        assert jvm.shut_down() == 0
        last = receiver.wait_for_accepted(1)[-1]
    assert last.path == "/v1/metrics"
    assert last.resource["service.name"] == "unknown_service:java"
    assert last.resource["process.pid"] == jvm.pid
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", last.resource["service.instance.id"])
    (major,) = [
        p for p in last.get_points("jvm.gc.duration") if get_attributes(p)["jvm.gc.action"] == "end of major GC"
    ]
    assert major.count == sum(major.bucket_counts) >= 1
    assert "System.gc()" in [
        get_attributes(p)["cause"] for p in last.get_points("jvmwatch_gc_pause_seconds") if p.count
    ]
    points = [point for name in last.metrics for point in last.get_points(name)]
    assert all(get_attributes(p)["team"] == "blue" and 0 < p.start_time_unix_nano < p.time_unix_nano for p in points)
    assert jvm.agent_log_lines == []


def test_export_is_retried_or_dropped_by_response_status(launch_jvm):
    partial = ExportMetricsServiceResponse(partial_success={"rejected_data_points": 2}).SerializeToString()
    script = [
        ScriptedResponse(503, {"Retry-After": "2"}),
        ScriptedResponse(),
        ScriptedResponse(400),
        ScriptedResponse(body=partial),
        ScriptedResponse(None),
    ]
    with Receiver(script) as receiver:
        env = {"OTEL_METRIC_EXPORT_INTERVAL": "500", "OTEL_EXPORTER_OTLP_TIMEOUT": "3000"}
        jvm = launch_jvm("common.Idle", options=f"otlp={receiver.url}/api/v1/otlp/", env=env)
        receiver.wait_for_accepted(4)
        metrics = jvm.scrape_until(lambda m: not is_failing(m))
    throttled, retried, refused, partially_accepted, timed_out, resent, later = receiver.received[:7]
    assert retried.collection_time == throttled.collection_time
    assert retried.arrival_time - throttled.arrival_time >= 2
    assert (
        retried.collection_time
        < refused.collection_time
        < partially_accepted.collection_time
        < timed_out.collection_time
        == resent.collection_time
        < later.collection_time
    )
    assert get_dropped_count(metrics) == 2
    assert throttled.path == "/api/v1/otlp/v1/metrics"
    assert len(jvm.agent_log_lines) == 1 and "status 503" in jvm.agent_log_lines[0]


def test_exports_are_dropped_while_receiver_is_down_and_resume_in_order(launch_jvm):
    with reserve_port() as port:
        jvm = launch_jvm("common.Idle", options=f"otlp=http://localhost:{port}", env=SHORT_INTERVAL_ENV)
        assert is_failing(jvm.scrape_until(lambda m: get_dropped_count(m) > 0))
        with Receiver(port=port) as receiver:
            timestamps = [request.collection_time for request in receiver.wait_for_accepted(10)]
            assert jvm.shut_down() == 0
    assert timestamps == sorted(set(timestamps))
    assert len(jvm.agent_log_lines) == 1 and "cannot connect" in jvm.agent_log_lines[0]


def test_unresponsive_receiver_blocks_neither_scrape_nor_exit(launch_jvm):
    with Receiver(itertools.repeat(ScriptedResponse(None))) as receiver:
        jvm = launch_jvm(
            "common.Idle",
            options=f"otlp={receiver.url}",
            env={**SHORT_INTERVAL_ENV, "OTEL_EXPORTER_OTLP_TIMEOUT": "3600000"},
        )
        wait_until(lambda: receiver.received)
        assert "jvmwatch_info" in jvm.scrape()
        for descriptor in os.listdir(f"/proc/{jvm.pid}/fd"):
            with contextlib.suppress(FileNotFoundError), open(f"/proc/{jvm.pid}/fdinfo/{descriptor}") as info:
                if int(descriptor) > 2 and re.match("socket|anon", os.readlink(f"/proc/{jvm.pid}/fd/{descriptor}")):
                    assert int(re.search(r"flags:\s+(\d+)", info.read())[1], 8) & os.O_CLOEXEC
        assert jvm.shut_down() == 0
        assert len(receiver.received) == 1


def test_invalid_url_disables_export_and_logs_cause(launch_jvm):
    jvm = launch_jvm("common.Idle", options="otlp=http://127.0.0.1:99999")
    jvm.scrape_until(is_failing)
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == ["jvmwatch: otlp is off: expected http://HOST:PORT, with a port from 1 to 65535"]
    assert launch_jvm("common.Idle", options="otlp=http://127.0.0.1:99999,strict=on").wait() != 0


def test_export_works_with_collector_receiver(launch_jvm, tmp_path, pytestconfig):
    if not pytestconfig.getoption("--matrix"):
        pytest.skip("the OpenTelemetry Collector's receiver is built only with --matrix")

    def set_mode(mode):
        receiver_process.send_line(mode)
        receiver_process.expect(f"MODE {mode}")

    def wait_for_request(mode):
        _, arrival_time, text = receiver_process.expect(f"^{mode} ").string.split(" ", 2)
        (batch,) = json.loads(text)["resourceMetrics"]
        metrics = {metric["name"]: metric for metric in batch["scopeMetrics"][0]["metrics"]}
        collection_time = int(metrics["jvm.cpu.time"]["sum"]["dataPoints"][0]["timeUnixNano"])
        return SimpleNamespace(
            arrival_time=int(arrival_time), resource=batch["resource"], metrics=metrics, collection_time=collection_time
        )

    env = {"OTEL_METRIC_EXPORT_INTERVAL": "1000", "OTEL_EXPORTER_OTLP_TIMEOUT": "3000", "OTEL_SERVICE_NAME": "shop"}
    with reserve_port() as port:
        jvm = launch_jvm(
            "ops.ReferenceExporter", "none", flags=["-Xmx64m"], options=f"otlp=http://127.0.0.1:{port}", env=env
        )
        jvm.scrape_until(is_failing)
        start_time = time.time_ns()
        with Process([CACHE / "otlp_receiver/program", f"127.0.0.1:{port}"], tmp_path) as receiver_process:
            first = wait_for_request("accept")
            assert first.collection_time < start_time
            assert {"key": "service.name", "value": {"stringValue": "shop"}} in first.resource["attributes"]
            assert str(64 << 20) in [p["asInt"] for p in first.metrics["jvm.memory.limit"]["sum"]["dataPoints"]]

            set_mode("throttle")
            first_attempt, second_attempt = wait_for_request("throttle"), wait_for_request("throttle")
            assert (
                first_attempt.collection_time == second_attempt.collection_time
                and second_attempt.arrival_time - first_attempt.arrival_time >= 2e9
            )

            set_mode("refuse")
            assert wait_for_request("refuse").collection_time < wait_for_request("refuse").collection_time
            assert get_dropped_count(jvm.scrape()) >= 1

            set_mode("hang")
            timed_out = wait_for_request("hang")
            set_mode("accept")
            assert wait_for_request("accept").collection_time == timed_out.collection_time

            jvm.expect("READY")
            jvm.send_line()
            jvm.expect("READY")
            assert jvm.shut_down() == 0
            receiver_process.expect(r"^accept .*end of major GC")
