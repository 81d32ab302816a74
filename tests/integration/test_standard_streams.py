"""The agent leaves stdout unchanged, and tolerates closed or blocked standard streams."""

import os
import re
from pathlib import Path

import pytest

from harness.cli import read_events, run_cli
from harness.jdk_tools import run_tool
from harness.process import wait_until

HAS_UNIFIED_LOGGING = pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 11)


def launch_caught_oom(launch_jvm, flags=(), **settings):
    return launch_jvm("agent.OutputScenarios", "caught-oom", flags=["-Xmx32m", *flags], **settings)


@pytest.mark.parametrize("is_attached", [False, True], ids=["startup", "attach"])
def test_caught_oom_adds_nothing_to_stdout(launch_jvm, jdk, is_attached):
    jvm = launch_caught_oom(launch_jvm, runtime=jdk, options=None if is_attached else "")
    jvm.expect("READY")
    if is_attached:
        run_cli("attach", jvm.pid, jvm.agent_options)
    jvm.send_line()
    assert jvm.shut_down() == 0
    assert jvm.stdout.lines == ["READY", "CAUGHT"]
    assert read_events(jvm.output_directory, "resource_exhausted")


@HAS_UNIFIED_LOGGING
def test_log_selections_and_decorators_are_preserved(launch_jvm, jdk):
    flags = ["-Xlog:gc:stdout:none", "-Xlog:all=warning,gc:stderr:pid,tags", "-Xlog:all=warning,gc:file=a b.log:level"]
    jvm = launch_caught_oom(launch_jvm, flags, runtime=jdk)
    jvm.send_line()
    jvm.expect("CAUGHT")
    assert " #2: file=a b.log " in run_tool(jdk, "jcmd", jvm.pid, "VM.log", "list")
    assert jvm.shut_down() == 0
    outputs = [jvm.stdout.text, jvm.stderr.text, (jvm.directory / "a b.log").read_text()]
    for text, prefix in zip(outputs, ["", rf"\[{jvm.pid}\]\[gc *\] ", r"\[info *\] "], strict=True):
        assert re.search(rf"^{prefix}GC\(\d+\) Pause Full \(System.gc", text, re.MULTILINE)
        assert "Posting Resource Exhausted" not in text


@HAS_UNIFIED_LOGGING
def test_detailed_jvmti_log_is_preserved(launch_jvm, jdk):
    jvm = launch_caught_oom(launch_jvm, ["-Xlog:jvmti=info"], runtime=jdk)
    jvm.send_line()
    jvm.expect("Posting Resource Exhausted")


def test_closed_streams_corrupt_no_files(launch_jvm, jdk):
    wrapper = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    jvm = launch_jvm("agent.OutputScenarios", "closed-streams", runtime=jdk, flags=["-Xmx32m"], wrapper=wrapper)
    wait_until(lambda: any(b"java.nio.file.Paths" in f.read_bytes() for f in jvm.output_directory.glob("*/events-*")))
    for descriptor in range(3):
        target = os.readlink(f"/proc/{jvm.pid}/fd/{descriptor}")
        assert target == "/dev/null" or Path(target).is_relative_to(jdk.home)
    (jvm.directory / "stop").touch()
    assert jvm.wait() == 0
    assert (jvm.directory / "data.txt").read_text() == "data"
    assert not any(b"application output" in path.read_bytes() for path in jvm.output_directory.glob("*/*"))
    assert read_events(jvm.output_directory, "vm_exit")


def test_full_stderr_pipe_does_not_block_startup_or_exit(launch_jvm, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as fifo:
        while fifo.write(bytes(4096)):
            pass
        wrapper = ["sh", "-c", f'exec "$@" 2>{tmp_path}/fifo', "sh"]
        jvm = launch_jvm("common.Idle", options="unknown=1", wrapper=wrapper)
        jvm.expect("READY")
        assert jvm.shut_down() == 0
