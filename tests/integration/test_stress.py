"""The agent must not crash or hang the JVM, change its exit status or corrupt the recording.

--stress increases the iteration counts and durations.
"""

import contextlib
import os
import random
import socket
import statistics
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import third_party_agents
from harness.cli import read_events, run_cli, run_cli_json
from harness.limits import get_thread_limit_wrapper
from harness.paths import CACHE, CLI, TEST_APPS
from harness.ports import find_free_port
from harness.process import TIMEOUT_SECONDS, wait_until

SMALL_HEAP_FLAGS = ["-Xmx64m", "-XX:TieredStopAtLevel=1"]


def start_stress_workload(launch_jvm, flags=(), **settings):
    jvm = launch_jvm("agent.StressWorkload", flags=[*SMALL_HEAP_FLAGS, *flags], **settings)
    jvm.expect("READY")
    return jvm


def assert_clean_exit(jvm):
    jvm.send_line("exit")
    assert jvm.wait() == 7
    assert "CHILD_FAILED" not in jvm.stdout.lines
    assert run_cli("events", jvm.output_directory).stderr == ""


def start_cli(*arguments):
    return subprocess.Popen([CLI, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_exit_status_is_preserved_when_exit_races_scrape_attach_snapshot_and_oom(launch_jvm, jdk, select_scale):
    rng = random.Random(jdk.version)
    for _ in range(select_scale(4, 200)):
        is_attached = rng.random() < 0.3
        jvm = start_stress_workload(launch_jvm, runtime=jdk, options=None if is_attached else "")
        with contextlib.ExitStack() as stack:
            if is_attached:
                stack.enter_context(start_cli("attach", jvm.pid, jvm.agent_options))
            else:
                stack.enter_context(start_cli(rng.choice(["heap", "report"]), jvm.pid))
                client = stack.enter_context(socket.create_connection(("127.0.0.1", jvm.port)))
                client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 20)
            if rng.random() < 0.5:
                jvm.send_line("oom")
            time.sleep(rng.random() ** 2 * 0.3)
            jvm.send_line("exit")
            assert jvm.wait() == 7
        assert is_attached or run_cli("events", jvm.output_directory).stderr == ""


def test_snapshots_of_busy_jvm_succeed(launch_jvm, runtime, select_scale):
    jvm = start_stress_workload(launch_jvm, runtime=runtime)
    for _ in range(select_scale(1 if runtime.collector.startswith("zgc") else 4, 500)):
        assert "agent.StressWorkload$$Lambda" in " ".join(
            row["name"] for row in run_cli_json("heap", jvm.pid)["classes"]
        )
    assert_clean_exit(jvm)


def test_recording_is_readable_after_sigkill_at_random_time(launch_jvm, select_scale):
    rng = random.Random(1)
    for _ in range(select_scale(3, 100)):
        jvm = start_stress_workload(launch_jvm)
        wait_until(lambda directory=jvm.output_directory: list(directory.glob("run-*/events-*")))
        time.sleep(rng.random())
        jvm.kill()
        assert run_cli("events", jvm.output_directory).stderr == ""


def test_agent_recovers_from_descriptor_exhaustion(launch_jvm):
    jvm = start_stress_workload(launch_jvm, wrapper=["prlimit", "--nofile=200"], options="keep=64k")
    jvm.scrape()
    jvm.send_line("exhaust-descriptors")
    jvm.expect("READY")
    with socket.create_connection(("127.0.0.1", jvm.port), timeout=TIMEOUT_SECONDS) as client:
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        jvm.send_line("release-descriptors")
        assert client.recv(15) == b"HTTP/1.1 200 OK"
    jvm.scrape_until(lambda m: not m.get_values("jvmwatch_feature_disabled", feature="recording"))
    assert_clean_exit(jvm)


def test_agent_recovers_from_thread_exhaustion(launch_jvm):
    jvm = start_stress_workload(
        launch_jvm, wrapper=get_thread_limit_wrapper(100), options="dir=off", flags=["-XX:+PerfDisableSharedMem"]
    )
    jvm.expect("serving", jvm.stderr)
    jvm.send_line("exhaust-threads")
    jvm.expect("READY")
    assert jvm.scrape().get_value("jvmwatch_resource_exhausted_total", resource="threads") > 0
    # The fork can succeed if an application thread or child process has exited in the meantime.
    snapshot = run_cli("heap", jvm.pid, expected_status=None)
    assert snapshot.returncode == 0 or "cannot fork" in snapshot.stderr
    jvm.send_line("release-threads")
    jvm.expect("READY")
    assert int(run_cli_json("heap", jvm.pid)["objects"]) > 5000
    jvm.send_line("exit")
    assert jvm.wait() == 7


def test_jvms_sharing_directory_stay_within_disk_budget(launch_jvm, tmp_path, select_scale):
    shared = tmp_path / "shared"
    count = select_scale(4, 20)
    jvms = [
        launch_jvm("agent.Lifecycle", 800, flags=SMALL_HEAP_FLAGS, options=f"dir={shared},keep={count * 96}k")
        for _ in range(count)
    ]
    for jvm in jvms:
        jvm.send_line()
    for jvm in jvms:
        jvm.expect("LOADED")
    for jvm in jvms:
        assert read_events(jvm.pid, "sample")
    assert [jvm.shut_down() for jvm in jvms] == [0] * count
    assert [jvm.agent_log_lines for jvm in jvms] == [[]] * count
    assert sum(path.stat().st_size for path in shared.glob("run-*/*")) <= count * 96 << 10


def test_wall_clock_step_does_not_affect_durations(launch_jvm):
    jvm = start_stress_workload(launch_jvm, env={"LD_PRELOAD": str(TEST_APPS / "libstepped_clock.so")})
    read_events(jvm.pid)
    (jvm.directory / "step").touch()
    yesterday = time.time_ns() - 80_000 * 10**9
    wait_until(
        lambda: (
            sum("sample" in e and int(e["time_unix_nanos"]) < yesterday for e in read_events(jvm.output_directory)) > 1
        )
    )
    assert max(jvm.scrape().get_values("jvmwatch_data_age_seconds")) < 600
    assert_clean_exit(jvm)
    uptimes = [int(event["uptime_nanos"]) for event in read_events(jvm.output_directory) if "sample" in event]
    assert uptimes == sorted(uptimes)
    assert uptimes[-1] < 600 * 10**9


def test_control_server_survives_malformed_requests(launch_jvm):
    jvm = start_stress_workload(launch_jvm)
    name = f"\0jvmwatch.{os.stat(f'/proc/{jvm.pid}/ns/pid').st_ino}.{jvm.pid}".ljust(108, "\0")
    for request, expected_error in [
        (struct.pack("Q", 1 << 60), b"exceeds the limit"),
        (struct.pack("Q", 3) + b"\xff\xff\xff", b"malformed request"),
        (struct.pack("Q", 3) + b"\x0a\x01x", b"does not support request type 'x'"),
        (struct.pack("Q", 100) + b"slow", b"timed out"),
    ]:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(TIMEOUT_SECONDS)
            client.connect(name)
            client.sendall(request)
            assert expected_error in client.makefile("rb").read()
    assert read_events(jvm.pid, "sample")
    assert_clean_exit(jvm)


def test_agent_coexists_with_profiler_jfr_debugger_and_opentelemetry(launch_jvm, tmp_path):
    agent_flags = [
        *third_party_agents.JFR_FLAGS,
        *third_party_agents.DEBUGGER_FLAGS,
        *third_party_agents.get_opentelemetry_flags(find_free_port()),
    ]
    jvm = start_stress_workload(
        launch_jvm, flags=[*third_party_agents.prepare_async_profiler(tmp_path), *agent_flags, "-Xmx128m"]
    )
    jvm.scrape_until(lambda m: m.get_sum("jvmwatch_gc_pause_seconds_count") > 2)
    assert int(run_cli_json("heap", jvm.pid)["objects"]) > 50_000
    assert_clean_exit(jvm)


def test_agent_coexists_with_jemalloc_and_shared_protobuf(launch_jvm):
    (protobuf,) = CACHE.glob("build-packages/usr/lib/*/libprotobuf.so.32")
    env = {"LD_PRELOAD": "libjemalloc.so.2", "LD_LIBRARY_PATH": str(protobuf.parent)}
    jvm = launch_jvm("agent.HostScenarios", "library", TEST_APPS / "libshared_protobuf.so", env=env)
    jvm.expect(r"^protobuf 1\.2\.3$")
    assert "libjemalloc" in Path(f"/proc/{jvm.pid}/maps").read_text()
    assert "jvm_threads_current" in jvm.scrape()
    report = run_cli_json("report", jvm.pid)
    assert int(report["heap"]["objects"]) > 5000
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []
    assert read_events(jvm.output_directory, "vm_exit")


def test_soak_with_class_churn_keeps_resource_usage_flat(launch_jvm, select_scale, capsys):
    """Median resource usage in the last 4 of 12 rounds does not exceed that in the 4 rounds before them.

    With --stress, this takes 30 minutes and prints each round (with -n0).
    """
    max_disk_bytes = 512 << 10
    flags = [*SMALL_HEAP_FLAGS, "-Xms64m", "-XX:+AlwaysPreTouch", "-XX:MaxMetaspaceSize=32m"]
    jvm = launch_jvm("agent.StressWorkload", "churn-classes", flags=flags, options=f"keep={max_disk_bytes}")
    jvm.expect("READY")
    tolerances = {"resident_bytes": select_scale(2, 4) << 20, "descriptor_count": 8, "series_count": 60}

    def measure_round():
        """A round has a minimum amount of work, so a leak per scrape or per event is as large on a slow host."""
        started = "jvm_threads_started_total"
        min_thread_count = jvm.scrape().get_sum(started) + 100
        for _ in range(200):
            jvm.http_get()
        end_time = time.monotonic() + select_scale(0, 150)
        while time.monotonic() < end_time:
            jvm.http_get()
            time.sleep(0.1)
        jvm.scrape_until(lambda m: m.get_sum(started) >= min_thread_count)
        # Unloads the round's classes, so that the JVM's metaspace does not grow.
        jvm.send_line("gc")
        jvm.expect("READY")
        metrics = jvm.scrape()
        disk_bytes = 0
        for path in jvm.output_directory.glob("run-*/*"):
            with contextlib.suppress(FileNotFoundError):
                disk_bytes += path.stat().st_size
        assert disk_bytes <= max_disk_bytes * 1.1
        usage = {
            "resident_bytes": int(metrics.get_value("process_resident_memory_bytes")),
            "descriptor_count": int(metrics.get_value("process_open_fds")),
            "series_count": len(metrics.series),
            "malloc_in_use_bytes": int(metrics.get_sum("jvmwatch_memory_account_bytes", part="malloc_in_use")),
            "unloaded_class_count": int(metrics.get_sum("jvm_classes_unloaded_total")),
            "cpu_seconds": int(metrics.get_value("process_cpu_seconds_total")),
        }
        if select_scale(False, True):
            with capsys.disabled():
                print(time.strftime("%T"), usage, flush=True)
        return usage

    rounds = [measure_round() for _ in range(12)]
    for name, tolerance in tolerances.items():
        values = [usage[name] for usage in rounds]
        assert statistics.median(values[8:]) <= statistics.median(values[4:8]) + tolerance, f"{name}: {values}"
    assert_clean_exit(jvm)
    assert jvm.agent_log_lines == []


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 25)
def test_concurrent_ooms_produce_one_report_and_complete_dump(launch_jvm, jdk, select_scale):
    flags = ["-Xmx48m", "-XX:+HeapDumpOnOutOfMemoryError"]
    for _ in range(select_scale(1, 20)):
        jvm = launch_jvm(
            "triage.HeapScenarios", "leakOnSixteenThreads", runtime=jdk, flags=flags, options="on_oom=exit"
        )
        assert jvm.wait() == 3
        assert jvm.stderr.text.count("jvmwatch: out of") == 1
        [dump] = jvm.directory.glob("*.hprof*")
        assert not run_cli_json("heap", dump).get("truncated")
