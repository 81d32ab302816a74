"""Scrapes succeed regardless of JVM state and other clients, and do not affect the JVM."""

import os
import socket

import pytest

from harness.cli import read_events
from harness.process import TIMEOUT_SECONDS, wait_until
from harness.runtime_filters import is_representative


def open_connection(jvm):
    return socket.create_connection(("127.0.0.1", jvm.port), timeout=TIMEOUT_SECONDS)


def test_scrapes_cause_no_safepoint_or_allocation_with_5000_threads(launch_jvm):
    flags = ["-Xss256k", "-Xlog:safepoint:file=safepoints.log"]
    jvm = launch_jvm("agent.FaultScenarios", "threads", 5000, flags=flags)
    jvm.expect("READY")
    jvm.scrape_until(lambda m: m.get_sum("jvmwatch_threads", pool="sleeper-N") == 5000)
    before = jvm.scrape_until(lambda m: m.get_sum("jvm_threads_state", state="WAITING") > 4900)
    log = jvm.directory / "safepoints.log"
    logged_before = len(log.read_text().splitlines())
    for _ in range(500):
        jvm.http_get()
    after = jvm.scrape_until(lambda m: m.get_value("jvmwatch_data_age_seconds", source="counts") < 0.1)
    new_safepoints = [line for line in log.read_text().splitlines()[logged_before:] if '"Cleanup"' not in line]
    assert len(new_safepoints) <= 1
    assert log.read_text().count("FindDeadlocks") <= 2
    # Less than one minimum-size object (16 bytes) per scrape.
    allocated = "jvmwatch_heap_allocated_bytes_total"
    assert after.get_value(allocated) - before.get_value(allocated) < 500 * 16


def test_scrape_succeeds_during_full_gc(launch_jvm):
    jvm = launch_jvm("agent.FaultScenarios", "long-gc", flags=["-Xmx512m"])
    jvm.expect("READY")
    metrics = jvm.scrape_until(lambda m: m.get_value("jvmwatch_gc_pause_in_progress_seconds") > 0.02)
    assert metrics.get_value("jvmwatch_safepoint_in_progress_seconds") > 0.02


@pytest.mark.only(where=lambda runtime: runtime.collector == "serial")
def test_scrape_succeeds_during_safepoint_synchronization(launch_jvm, runtime):
    jvm = launch_jvm("agent.FaultScenarios", "slow-safepoint", runtime=runtime, flags=["-XX:-UseCountedLoopSafepoints"])
    jvm.expect("READY")
    jvm.scrape_until(
        lambda m: (
            m.get_value("jvmwatch_safepoint_in_progress_seconds") > 0.5
            and m.get_value("jvmwatch_gc_pause_in_progress_seconds") == 0
            and m.get_value("jvmwatch_data_age_seconds", source="counts") > 0.5
        )
    )
    jvm.scrape_until(
        lambda m: (
            m.get_value("jvmwatch_safepoint_sync_seconds_total") > 0.5 > m.get_sum("jvmwatch_gc_pause_seconds_sum") / 10
        )
    )


@pytest.mark.only(where=lambda runtime: is_representative(runtime) and "generational" not in runtime.collector)
def test_scrape_succeeds_on_full_heap_without_causing_oom(launch_jvm, runtime):
    jvm = launch_jvm("agent.FaultScenarios", "full-heap", runtime=runtime, flags=["-Xmx32m", "-XX:-UseGCOverheadLimit"])
    jvm.expect("EMPTY")
    jvm.scrape()
    jvm.send_line()
    jvm.expect("FULL")
    metrics = jvm.scrape()
    assert metrics.get_value("jvmwatch_resource_exhausted_total", resource="heap") > 0
    assert metrics.get_value("jvm_memory_used_bytes", area="heap") > 12 << 20
    sample_count = len(read_events(jvm.output_directory, "sample"))
    wait_until(lambda: len(read_events(jvm.output_directory, "sample")) > sample_count + 2)
    assert {failure["thread"] for failure in read_events(jvm.output_directory, "resource_exhausted")[-3:]} == {"main"}


def test_idle_clients_do_not_block_scrapes_and_are_disconnected(launch_jvm):
    jvm = launch_jvm("common.Idle")
    jvm.expect("READY")
    jvm.scrape()
    descriptor_count = len(os.listdir(f"/proc/{jvm.pid}/fd"))
    idle_clients = [open_connection(jvm) for _ in range(300)]
    partial_client, non_reading_client = open_connection(jvm), open_connection(jvm)
    partial_client.sendall(b"GET /metrics HTTP/1.1\r\nHo")
    non_reading_client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 1000)
    assert "jvm_threads_current" in jvm.scrape()
    assert len(os.listdir(f"/proc/{jvm.pid}/fd")) <= descriptor_count + 66
    assert all(client.recv(1) == b"" for client in [*idle_clients, partial_client])
    wait_until(lambda: len(os.listdir(f"/proc/{jvm.pid}/fd")) <= descriptor_count + 1)
    for client in [*idle_clients, partial_client, non_reading_client]:
        client.close()


def test_http_status_matches_request(launch_jvm):
    jvm = launch_jvm("common.Idle")
    for request, expected_response in [
        (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", b"200 OK\r\nContent-Type: text/plain; version=0.0.4"),
        (b"HEAD /metrics HTTP/1.0\r\n\r\n", b"200 OK"),
        (b"GET /other HTTP/1.1\r\n\r\n", b"404"),
        (b"POST /metrics HTTP/1.1\r\n\r\n", b"405"),
        (b"\x16\x03\x01 not http\r\n\r\n", b"400"),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 17_000, b"400"),
        (b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"400"),
    ]:
        with open_connection(jvm) as client:
            client.sendall(request)
            assert client.recv(200).startswith(b"HTTP/1.1 " + expected_response), request[:40]
