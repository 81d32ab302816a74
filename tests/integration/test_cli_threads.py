"""The threads command, compared with jstack."""

import json
import os
import re

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.process import wait_until

SPECIAL_NAME = 'say "hi"\n\x1b[31m <script> 😀'


def get_thread_name(group):
    return group["threads"][0]["name"]


def get_deadlock_cycles(dump):
    return sorted(sorted(map(get_thread_name, deadlock["members"])) for deadlock in dump.get("deadlocks", []))


def test_threads_matches_jstack(launch_jvm, jdk):
    jvm = launch_jvm("cli.DeadlockScenarios", runtime=jdk, options=None)
    jvm.expect("READY")
    wait_until(
        lambda: get_thread_name(run_cli_json("threads", jvm.pid)["groups"][0]) == "spinner",
        "the busy thread to rank first",
    )
    jvm.send_line()
    jvm.expect("IDLE")
    dump = run_cli_json("threads", jvm.pid)

    actual = {thread["name"]: (group, thread) for group in dump["groups"] for thread in group["threads"]}
    listing = run_tool(jdk, "jstack", jvm.pid).split("Found one Java-level deadlock")[0]
    reference = re.findall(r'^"([a-z][\w-]+)" #.* nid=(\w+).*\n.*State: (\w+).*\n((?:\t.*\n)*)', listing, re.MULTILINE)
    reference = [thread for thread in reference if thread[0] not in ("main", "spinner")]
    assert len(reference) == 17
    for name, os_id, state, stack in reference:
        group, thread = actual[name]
        assert (thread["os_id"], group["state"]) == (int(os_id, 0), "THREAD_STATE_" + state)
        assert group["frames"] == re.findall(r"^\tat (.*)", stack, re.MULTILINE)
    assert len(actual["lock-waiter-0"][0]["threads"]) == 7
    assert SPECIAL_NAME in actual
    assert any(thread["name"] == "VM Thread" for thread in dump["vm_threads"])

    assert get_deadlock_cycles(dump) == [["cycle-0", "cycle-1", "cycle-2"], ["mixed-lock", "mixed-monitor"]]
    owners = {waiter: get_thread_name(lock["owner"]) for lock in dump["contended_locks"] for waiter in lock["waiters"]}
    assert (owners["lock-waiter-3"], owners["blocked-by-cycle"], owners["monitor-contender"]) == (
        "lock-owner",
        "cycle-0",
        "monitor-owner",
    )
    assert "waiter" not in owners

    text = run_cli("threads", jvm.pid).stdout
    assert text.startswith("Deadlock of")
    assert "\x1b" not in text
    assert "2 more threads" in text
    assert all(f'"lock-waiter-{i}"' in run_cli("threads", jvm.pid, "--all").stdout for i in (0, 6))


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 21)
def test_threads_shows_virtual_thread_frames_on_carrier(launch_jvm, jdk):
    jvm = launch_jvm("cli.VirtualSpinner", runtime=jdk, options=None)
    jvm.expect("READY")
    dump = run_cli_json("threads", jvm.pid)
    carrier = next(group for group in dump["groups"] if get_thread_name(group) == "ForkJoinPool-1-worker-1")
    assert "cpu_nanos" in carrier["threads"][0]
    assert dump["contended_locks"][0]["waiters"] == ["contender"]
    if jdk.version > 21:
        assert any(frame.startswith("cli.VirtualSpinner.spin") for frame in carrier["frames"])
        assert "ForkJoinWorkerThread.run" in carrier["frames"][-1]
        assert get_thread_name(dump["contended_locks"][0]["owner"]) == get_thread_name(carrier)


def test_threads_skips_lock_owners_on_large_heap_by_default(launch_jvm):
    jvm = launch_jvm("cli.DeadlockScenarios", flags=["-Xms520m", "-Xmx520m", "-XX:+AlwaysPreTouch"], options=None)
    jvm.expect("READY")
    jvm.send_line()
    dump = run_cli_json("threads", jvm.pid)
    assert len(get_deadlock_cycles(dump)) == 2
    assert "owner" not in dump["contended_locks"][0]
    assert "--locks" in dump["notes"][0]
    assert get_thread_name(run_cli_json("threads", jvm.pid, "--locks")["contended_locks"][0]["owner"]) == "lock-owner"


def test_threads_uses_agent_when_attach_is_disabled(launch_jvm, jdk):
    jvm = launch_jvm("common.Idle", runtime=jdk, flags=["-XX:+DisableAttachMechanism"])
    jvm.expect("READY")
    dump = run_cli_json("threads", jvm.pid)
    assert "main" in map(get_thread_name, dump["groups"])
    assert not get_deadlock_cycles(dump)
    assert run_cli_json("flags", jvm.pid, "DisableAttach")["flags"][0]["value"] == "true"


def test_threads_times_out_during_blocked_safepoint(launch_jvm, tmp_path):
    """The JVM runs OnOutOfMemoryError inside a safepoint, and this command blocks on a FIFO."""
    os.mkfifo(tmp_path / "fifo")
    flags = ["-Xmx16m", f"-XX:OnOutOfMemoryError=echo PAUSED; cat {tmp_path}/fifo"]
    jvm = launch_jvm("cli.Workload", "retain:99", flags=flags, options=None)
    jvm.expect("^PAUSED")
    assert int(run_cli_json("stat", jvm.pid)["full_collections"]["count"]) > 0
    result = run_cli("threads", jvm.pid, "--json", expected_status=1)
    assert "did not respond" in result.stderr
    assert "VM Thread" in [thread["name"] for thread in json.loads(result.stdout)["vm_threads"]]
