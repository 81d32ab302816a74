"""Concurrent requests to the agent, and an attach that races with the JVM's exit."""

import json
import os
import signal
from pathlib import Path

from test_heap_safety import start_and_suspend_analysis, start_with_shape

from harness.cli import read_events, run_cli, run_cli_json
from harness.paths import CLI
from harness.process import TIMEOUT_SECONDS, Process, wait_until


def test_quick_requests_are_answered_and_slow_requests_queue_during_snapshot(launch_jvm, tmp_path):
    # Without the attach mechanism, `flags` is a request to the agent.
    jvm = start_with_shape(launch_jvm, "dense", 400_000, flags=["-Xmx400m", "-XX:+DisableAttachMechanism"])
    heap_command, child_pid = start_and_suspend_analysis(jvm)
    with Process([CLI, "report", str(jvm.pid)], tmp_path) as report_command:
        assert run_cli("events", jvm.pid).stderr == ""
        assert run_cli_json("flags", jvm.pid, "DisableAttach")["flags"][0]["value"] == "true"
        assert (heap_command.poll(), report_command.popen.poll()) == (None, None)
        os.kill(child_pid, signal.SIGCONT)
        assert json.loads(heap_command.communicate(timeout=TIMEOUT_SECONDS)[0])["suspects"]
        assert report_command.wait() == 0
    wait_until(lambda: any(thread["name"] == "jvmwatch-ctl" for thread in read_events(jvm.pid, "thread_end")))
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []


def test_exit_during_attach_preserves_exit_status(launch_jvm, jdk, tmp_path, select_scale):
    for _ in range(select_scale(3, 30)):
        jvm = launch_jvm("common.Idle", runtime=jdk, options=None)
        jvm.expect("READY")
        maps = Path(f"/proc/{jvm.pid}/maps")
        with Process([CLI, "attach", str(jvm.pid), jvm.agent_options], tmp_path) as command:
            wait_until(lambda maps=maps: "libjvmwatch" in maps.read_text(), interval=0.001)
            assert jvm.shut_down() == 0
            assert command.wait() in (0, 1)
        assert jvm.stdout.lines == ["READY"]
