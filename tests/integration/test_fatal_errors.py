"""After an OutOfMemoryError the JVM behaves as it does without the agent, and a report remains."""

import json
import random
import re
import signal
import struct
import subprocess
import time

import pytest

from harness.cli import run_cli_json
from harness.differential import WRAPPER, assert_agent_is_unobservable
from harness.jdks import COLLECTORS, NO_PACING, Runtime
from harness.namespaces import AS_PID_1, require_pid_namespace
from harness.paths import TEST_APPS
from harness.runtime_filters import is_representative

MAIN_CLASS = "agent.OomScenarios"
EXIT_FLAGS = ["-Xmx32m", "-XX:+ExitOnOutOfMemoryError"]
KILL_FLAG = "-XX:OnOutOfMemoryError=kill -9 %p"
LEAK_HOLDER = "static agent.OomScenarios.RETAINED"


def read_report(jvm):
    report = run_cli_json("report", jvm.output_directory)
    assert not report.get("draft"), jvm.stderr.text
    return report


def get_holder(jvm):
    suspects = read_report(jvm).get("suspects", [{}])
    assert "holder" in suspects[0], jvm.stderr.text
    return suspects[0]["holder"]


def read_overrun_seconds(jvm):
    """How long the main thread kept running after it saw the JVM's message."""
    last_nanos, message_nanos = struct.unpack(">qq", (jvm.directory / "progress").read_bytes())
    return (last_nanos - message_nanos) / 1e9 if message_nanos else 0


def test_dump_command_and_exit_run_in_order(launch_jvm, jdk):
    command = "-XX:OnOutOfMemoryError=sleep 0.3 && ls *.hprof >command.txt"
    flags = [*EXIT_FLAGS, "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=a.hprof", command]
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "leak", 0, runtime=jdk, flags=flags)
    assert (observation.exit_status, observation.files["command.txt"]) == (3, b"a.hprof\n")
    assert re.search(b"(?s)Heap dump file created.*Executing.*Terminating", observation.stdout)
    assert get_holder(jvm) == LEAK_HOLDER


def test_crash_flag_aborts_with_crash_log(launch_jvm, jdk):
    flags = ["-Xmx32m", "-XX:+CrashOnOutOfMemoryError"]
    settings = {"runtime": jdk, "flags": flags, "may_crash": True}
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "leak", 0, **settings)
    assert (observation.exit_status, list(observation.files)) == (-signal.SIGABRT, ["hs_err_pidPID.log"])
    assert get_holder(jvm) == LEAK_HOLDER


def test_kill_command_runs_after_report(launch_jvm, jdk):
    flags = ["-Xmx32m", KILL_FLAG]
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "leak", 0, runtime=jdk, flags=flags)
    assert observation.exit_status == -signal.SIGKILL
    assert get_holder(jvm) == LEAK_HOLDER


def test_caught_errors_leave_stdout_and_status_unchanged(launch_jvm, jdk):
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "catchErrors", 3, runtime=jdk)
    assert (observation.exit_status, observation.stdout) == (0, b"Requested array size exceeds VM limit\n" * 3)
    assert read_report(jvm)["verdict"] == "VERDICT_OVERSIZED_REQUEST"


def test_exit_after_uncaught_error_waits_for_report(launch_jvm, runtime):
    flags = ["-Xmx128m" if runtime.is_concurrent else "-Xmx32m", *NO_PACING]
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "leak", 0, runtime=runtime, flags=flags)
    assert observation.exit_status == 1
    assert get_holder(jvm) == LEAK_HOLDER


@pytest.mark.only(where=is_representative)
@pytest.mark.parametrize("output_flags", [[], ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DisplayVMOutput"]])
def test_only_exit_caused_by_error_is_reported(launch_jvm, jdk, output_flags):
    settings = {"runtime": jdk, "flags": [*EXIT_FLAGS, *output_flags]}
    healthy_jvm, failing_jvm = (launch_jvm(MAIN_CLASS, name, 3, **settings) for name in ("exitWithStatus", "leak"))
    assert (healthy_jvm.wait(), failing_jvm.wait()) == (3, 3)
    assert list(healthy_jvm.output_directory.glob("*/report-*.pb")) == []
    assert get_holder(failing_jvm) == LEAK_HOLDER


def test_flag_value_is_unchanged(launch_jvm):
    jvm = launch_jvm("common.Idle", flags=EXIT_FLAGS)
    jvm.expect("READY")
    output = subprocess.check_output([jvm.runtime.jdk.get_tool("jcmd"), str(jvm.pid), "VM.flags"], text=True)
    assert "-XX:+ExitOnOutOfMemoryError" in output


@pytest.mark.parametrize("flag", ["-XX:+ExitOnOutOfMemoryError", KILL_FLAG], ids=["exit", "kill"])
def test_stack_of_frozen_jvm_equals_jvmti_stack(launch_jvm, jdk, flag):
    flags = ["-Xmx32m", "-Xbatch"]
    frozen_jvm = launch_jvm(MAIN_CLASS, "failInCompiledCode", 200_000, runtime=jdk, flags=[*flags, flag])
    running_jvm = launch_jvm(MAIN_CLASS, "failInCompiledCode", 200_000, runtime=jdk, flags=flags)
    frozen_jvm.wait()
    running_jvm.wait()
    actual, expected = (read_report(jvm)["failure"] for jvm in (frozen_jvm, running_jvm))
    assert [frame["method"] for frame in actual["frames"][:2]] == ["allocateInner", "allocateOuter"]
    # Generated classes have an address in their name.
    assert re.sub("0x[0-9a-f]+", "", json.dumps(actual)) == re.sub("0x[0-9a-f]+", "", json.dumps(expected))


def test_conservative_roots_identify_spike(launch_jvm, jdk):
    jvm = launch_jvm("triage.HeapScenarios", "allocateSpike", runtime=jdk, flags=["-Xmx48m", KILL_FLAG])
    assert jvm.wait() == -signal.SIGKILL
    assert read_report(jvm)["verdict"] == "VERDICT_SPIKE", jvm.stderr.text
    assert re.match("local variable in triage.HeapScenarios.(exportAllRows|allocateSpike)", get_holder(jvm))


@pytest.mark.only(where=lambda runtime: runtime.collector == "g1" or runtime.jdk.version == 25)
def test_application_stops_while_many_threads_fail(launch_jvm, runtime):
    flags = ["-Xmx128m", "-XX:+ExitOnOutOfMemoryError", *NO_PACING]
    settings = {"runtime": runtime, "flags": flags, "env": {"COMMIT_DELAY_MILLIS": "1000"}}
    jvm = launch_jvm(MAIN_CLASS, "commitWhileWorkersFail", 50, wrapper=WRAPPER, **settings)
    assert (jvm.wait(), (jvm.directory / "committed").read_text()) == (3, "")
    assert re.match('local variable in agent.OomScenarios.* on thread "worker-', get_holder(jvm)), jvm.stderr.text


@pytest.mark.only(where=lambda runtime: runtime.collector in ("g1", "zgc") and runtime.jdk.version == 25)
def test_job_is_not_committed_while_blocked_disk_delays_exit(launch_jvm, runtime):
    settings = {
        "runtime": runtime,
        "flags": EXIT_FLAGS,
        "env": {"COMMIT_DELAY_MILLIS": "1000", "LD_PRELOAD": str(TEST_APPS / "libblocking_disk.so")},
        "wrapper": ["sh", "-c", 'touch block-writes; exec "$@"', "sh"],
    }
    jvm, observation = assert_agent_is_unobservable(launch_jvm, MAIN_CLASS, "commitWhileWorkersFail", 1, **settings)
    assert (observation.exit_status, observation.files["committed"]) == (3, b"")
    assert "jvmwatch: out of Java heap" in jvm.stderr.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 21)
def test_error_while_freezing_virtual_thread_is_heap_exhaustion(launch_jvm, jdk):
    flags = ["-Xmx16m", "-XX:+ExitOnOutOfMemoryError", "-Xint"]
    jvm = launch_jvm(MAIN_CLASS, "parkVirtualThreads", 3000, runtime=jdk, flags=flags)
    assert jvm.wait() == 3
    report = read_report(jvm)
    assert (report["resource"], report["failure"]["description"]) == ("RESOURCE_HEAP", "Java heap space")
    assert report["heap"]["classes"][0]["name"].endswith(("StackChunk", "VirtualThread", "VThreadContinuation"))


def test_heap_dump_to_device_does_not_delay_exit(launch_jvm):
    flags = ["-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=/dev/null"]
    wrapper = ["sh", "-c", 'exec "$@" </dev/null', "sh"]
    jvm = launch_jvm(MAIN_CLASS, "leak", 0, flags=flags, options="on_oom=exit", wrapper=wrapper)
    assert jvm.wait() == 3
    assert get_holder(jvm) == LEAK_HOLDER


@pytest.mark.parametrize("flag", ["-XX:+ExitOnOutOfMemoryError", "-XX:+CrashOnOutOfMemoryError"])
def test_pid_1_keeps_exit_status(launch_jvm, flag):
    require_pid_namespace()
    settings = {"flags": ["-Xmx32m", flag], "wrapper": [*WRAPPER, *AS_PID_1], "may_crash": True}
    jvm, plain_jvm = (launch_jvm(MAIN_CLASS, "leak", 0, options=options, **settings) for options in ("", None))
    assert jvm.wait() == plain_jvm.wait() != 0
    assert get_holder(jvm) == LEAK_HOLDER


def test_low_memory_stops_application_without_heap_walk(launch_jvm, jdk, tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text("MemTotal: 1000000 kB\nMemAvailable: 150000 kB\n")
    env = {"JVMWATCH_SYSTEM_ROOT": str(tmp_path)}
    jvm = launch_jvm(MAIN_CLASS, "leak", 200, runtime=jdk, flags=EXIT_FLAGS, env=env)
    assert jvm.wait() == 3
    assert get_holder(jvm) == LEAK_HOLDER


def test_caught_error_does_not_wait_for_blocked_report(launch_jvm):
    env = {"LD_PRELOAD": str(TEST_APPS / "libblocking_disk.so")}
    wrapper = ["sh", "-c", 'touch block-writes; exec "$@"', "sh"]
    jvm = launch_jvm(MAIN_CLASS, "catchErrorsInLargeHeap", 24, flags=["-Xmx64m"], env=env, wrapper=wrapper)
    stall_millis = int(jvm.expect(r"^STALL (\d+)", jvm.stderr)[1])
    assert stall_millis < 2000, "a report waits 2 s for the disk"

    assert list(jvm.output_directory.glob("*/report-*.pb")) == []
    assert jvm.wait() == 0


def test_racing_fatal_exits_keep_status_and_report(launch_jvm, jdk, select_scale):
    """The long form has the real bounds, so it needs an otherwise idle machine."""
    rng = random.Random(jdk.version)
    env = {"COMMIT_DELAY_MILLIS": str(select_scale(2000, 50))}
    max_overrun_seconds = max_exit_seconds = 0
    for _ in range(select_scale(1, 143)):
        runtime = Runtime(jdk, rng.choice(COLLECTORS[jdk.version]))
        flags = ["-Xmx128m" if str(runtime) == "11-zgc" else "-Xmx24m", "-XX:+ExitOnOutOfMemoryError", *NO_PACING]
        arguments = [MAIN_CLASS, "commitWhileWorkersFail", rng.choice([1, 1, 2, 8, 32])]
        jvm = launch_jvm(*arguments, runtime=runtime, flags=flags, env=env, wrapper=WRAPPER)
        assert (jvm.wait(), (jvm.directory / "committed").read_text()) == (3, ""), f"{runtime}: {jvm.stderr.text}"
        max_exit_seconds = max(max_exit_seconds, time.time() - (jvm.directory / "stdout.txt").stat().st_mtime)
        max_overrun_seconds = max(max_overrun_seconds, read_overrun_seconds(jvm))
        assert read_report(jvm)["trigger"] == "TRIGGER_EXHAUSTION", f"{runtime}: {jvm.stderr.text}"
    print(f"JDK {jdk.version}: ran on for at most {max_overrun_seconds:.3f} s, exit within {max_exit_seconds:.2f} s")
    assert max_exit_seconds < select_scale(30, 5)
