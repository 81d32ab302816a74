"""Snapshot failures do not affect the JVM, and snapshots of mutating or unusual heaps are correct."""

import fcntl
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import run_cli, run_cli_json
from harness.paths import CLI
from harness.process import TIMEOUT_SECONDS, wait_until

MIB = 2**20
DEFAULT_FLAGS = ["-Xmx400m", "-XX:TieredStopAtLevel=1"]


def start_with_shape(launch_jvm, shape, count, flags=DEFAULT_FLAGS, **settings):
    jvm = launch_jvm("heap.Shapes", shape, count, flags=flags, **settings)
    jvm.expect("READY")
    return jvm


def read_process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def find_children_file(jvm):
    """Returns the procfs `children` file of the VM thread, which forks the analysis process."""
    for task in Path(f"/proc/{jvm.pid}/task").iterdir():
        try:
            if (task / "comm").read_text() == "VM Thread\n":
                return task / "children"
        except (FileNotFoundError, ProcessLookupError):
            continue
    raise AssertionError("no VM thread")


def start_and_suspend_analysis(jvm):
    """Starts `jvmwatch heap` and sends SIGSTOP to the analysis process. Returns the command and the child's PID."""
    children = find_children_file(jvm)
    for _ in range(20):
        command = subprocess.Popen(
            [CLI, "heap", str(jvm.pid), "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        while command.poll() is None:
            try:
                child = int(children.read_text())
                if Path(f"/proc/{child}/comm").read_text() != "jvmwatch-heap\n":
                    continue
                os.kill(child, signal.SIGSTOP)
            except (ValueError, FileNotFoundError, ProcessLookupError):
                continue
            if (
                wait_until(
                    lambda child=child: {"T": "stopped", "Z": "exited", None: "exited"}.get(read_process_state(child))
                )
                != "exited"
            ):
                return command, child
            break
        command.communicate(timeout=TIMEOUT_SECONDS)
    raise AssertionError("the analysis process exited before SIGSTOP in all 20 attempts")


def wait_for_failure(command):
    _, errors = command.communicate(timeout=TIMEOUT_SECONDS)
    assert command.returncode == 1
    return errors


def is_responsive(jvm):
    jvm.send_line()
    return jvm.expect("ALIVE")


def test_analysis_crash_hang_and_jvm_exit_are_handled(launch_jvm):
    jvm = start_with_shape(launch_jvm, "dense", 400_000)

    command, child = start_and_suspend_analysis(jvm)
    assert is_responsive(jvm)
    assert Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n"
    assert "\nSigBlk:\tfffffff" in Path(f"/proc/{child}/status").read_text()
    os.kill(child, signal.SIGKILL)
    assert "killed by signal 9" in wait_for_failure(command)

    command, child = start_and_suspend_analysis(jvm)
    assert "killed: no CPU progress" in wait_for_failure(command)
    assert read_process_state(child) is None

    (suspect,) = run_cli_json("heap", jvm.pid)["suspects"]
    assert (suspect["holder"], suspect["instances"]) == ("static heap.Shapes.root", "400000")

    command, child = start_and_suspend_analysis(jvm)
    assert jvm.shut_down() == 0
    wait_until(lambda: read_process_state(child) in (None, "Z"), "the child to exit with the JVM")
    wait_for_failure(command)
    assert jvm.agent_log_lines == []


def test_low_memory_degrades_then_rejects_snapshot(launch_jvm, tmp_path):
    def set_available_mib(mib):
        return write_fake_cgroup(tmp_path / "system", {"memory.max": 4096 * MIB, "memory.current": (4096 - mib) * MIB})

    jvm = start_with_shape(launch_jvm, "dense", 400_000, env=set_available_mib(10))
    assert "a heap snapshot needs" in run_cli("heap", jvm.pid, expected_status=1).stderr

    set_available_mib(43)
    approximate = run_cli_json("heap", jvm.pid)
    assert approximate["approximate"]
    assert any("application was paused" in note for note in approximate["notes"])
    assert (approximate["suspects"][0]["holder"], approximate["suspects"][0]["instances"]) == (
        "static heap.Shapes.root",
        "400000",
    )

    set_available_mib(600)
    command, child = start_and_suspend_analysis(jvm)
    set_available_mib(10)
    assert "a heap snapshot needs" in wait_for_failure(command)
    assert read_process_state(child) is None
    assert is_responsive(jvm)


@pytest.mark.only(where=lambda runtime: runtime.collector in ("serial", "parallel", "cms", "g1"))
def test_fork_excludes_only_free_heap_space(launch_jvm, runtime):
    def read_resident_bytes(pid):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    # The array spans many of G1's regions.
    flags = ["-Xms300m", "-Xmx300m", "-Xmn200m", "-XX:+AlwaysPreTouch"]
    jvm = start_with_shape(launch_jvm, "array", 80_000, flags=flags, runtime=runtime)
    command, child = start_and_suspend_analysis(jvm)
    assert read_resident_bytes(child) < read_resident_bytes(jvm.pid) - 120 * MIB
    os.kill(child, signal.SIGCONT)
    counts = {c["name"]: c["instances"] for c in json.loads(command.communicate(timeout=TIMEOUT_SECONDS)[0])["classes"]}
    assert counts["heap.Shapes$Link"] == "80000"
    assert " wf" not in Path(f"/proc/{jvm.pid}/smaps").read_text()


def test_long_linked_list_is_collapsed_within_memory_budget(launch_jvm):
    jvm = start_with_shape(launch_jvm, "chain", 10_000_000, flags=["-Xms600m", "-Xmx600m", "-Xmn400m"])
    analysis = run_cli_json("heap", jvm.pid)
    (step,) = analysis["suspects"][0]["path"]
    assert (step["text"], step["instances"], step["repeats"]) == ("static heap.Shapes.chain", "10000000", True)
    assert analysis["classes"][0]["retained_bytes"] == "160000000"
    assert int(analysis["analysis_memory_bytes"]) < 8 * int(analysis["objects"])


def test_large_map_report_is_small_and_omits_contents(launch_jvm):
    marker = "secret-marker-51c7"
    jvm = start_with_shape(
        launch_jvm, "entries", 1_000_000, flags=["-Xms600m", "-Xmx600m", "-Xmn400m", f"-Dtoken={marker}"]
    )
    output = run_cli("heap", jvm.pid, "--json").stdout
    assert len(output) < 1_000_000 and marker not in output
    analysis = json.loads(output)
    assert analysis["suspects"][0]["holder"] == "static heap.Shapes.entries"
    assert int(analysis["suspects"][0]["retained_bytes"]) > 0.95 * int(analysis["bytes"])
    assert int(analysis["analysis_memory_bytes"]) < 8 * int(analysis["objects"])


@pytest.mark.only(where=lambda runtime: runtime.collector in ("g1", "cms", "shenandoah", "shenandoah_generational"))
def test_snapshot_is_exact_during_gc_and_class_unloading(launch_jvm, runtime):
    heuristics_flags = ["-XX:ShenandoahGCHeuristics=aggressive"] if runtime.collector == "shenandoah" else []
    flags = ["-Xmx64m", "-XX:+ExplicitGCInvokesConcurrent", "-XX:+UnlockDiagnosticVMOptions", *heuristics_flags]
    jvm = launch_jvm("heap.MutatorWorkload", runtime=runtime, flags=flags)
    jvm.expect("READY")
    for _ in range(5):
        analysis = run_cli_json("heap", jvm.pid)
        assert analysis["source"] == "HEAP_SOURCE_LIVE_SNAPSHOT"
        counts = {c["name"]: int(c["instances"]) for c in analysis["classes"]}
        assert counts["heap.MutatorWorkload$Retained"] == 20_000
        if runtime.jdk.version >= 21:
            assert counts["heap.MutatorWorkload$Parked"] == 200
    assert jvm.shut_down() == 0


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 17)
def test_file_backed_heap_falls_back_to_dump(launch_jvm, jdk, tmp_path):
    jvm = start_with_shape(launch_jvm, "list", 50_000, runtime=jdk, flags=["-Xmx32m", f"-XX:AllocateHeapAt={tmp_path}"])
    result = run_cli("heap", jvm.pid)
    assert "shared memory" in result.stderr and "heap dump instead" in result.stderr
    assert "static heap.Shapes.root -> java.util.LinkedList" in result.stdout


def test_abandoned_dump_is_removed_at_startup(launch_jvm, tmp_path):
    in_use, abandoned, unrelated = (tmp_path / name for name in ("jvmwatch-dump-1-a", "jvmwatch-dump-2-b", "dumps"))
    for directory in (in_use, abandoned, unrelated):
        directory.mkdir()
        (directory / "heap.hprof").write_text("JAVA PROFILE")
    (tmp_path / "jvmwatch-dump-0-link").symlink_to(unrelated)
    lock = os.open(in_use, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    jvm = launch_jvm("common.Idle", env={"TMPDIR": str(tmp_path)})
    wait_until(lambda: not abandoned.exists())
    assert (in_use / "heap.hprof").exists()
    assert (unrelated / "heap.hprof").exists()
    os.close(lock)
    assert run_cli_json("heap", jvm.pid, "--dump")["source"] == "HEAP_SOURCE_LIVE_DUMP"
    assert [path.name for path in tmp_path.glob("jvmwatch-dump-*")] == ["jvmwatch-dump-0-link"]
    assert jvm.agent_log_lines == []
