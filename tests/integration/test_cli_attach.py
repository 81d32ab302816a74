"""The attach command, and access to JVMs in containers and JVMs of other users."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdks import get_jdk
from harness.paths import AGENT, CLASSES, CLI
from harness.process import TIMEOUT_SECONDS, Process

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="requires root")


def find_mapped_agent_inodes(pid):
    return {line.split()[4] for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if "libjvmwatch" in line}


@pytest.fixture
def launch_in_container(launch_jvm):
    """Starts a JVM as PID 1 in private namespaces in which the agent library is unreadable."""
    unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare is not permitted")

    def start(main, tmp_options="rw", **settings):
        # The classes may be under /tmp, so they are mounted inside the new one through a descriptor.
        script = f"""exec 3<'{CLASSES}' && mount --bind /dev/null '{AGENT}' &&
            mount -t tmpfs shm /dev/shm && mount -t tmpfs tmp /tmp && mkdir /tmp/classes && cd /tmp &&
            mount --no-canonicalize --bind /proc/self/fd/3 /tmp/classes && mount -o remount,{tmp_options} /tmp &&
            exec "$@" """
        wrapper = [*unshare, "sh", "-c", script, "sh"]
        jvm = launch_jvm(main, wrapper=wrapper, classpath=[Path("/tmp/classes")], options=None, **settings)
        jvm.expect("READY")
        return jvm, int(Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text())

    return start


@pytest.fixture
def public_directory():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def test_repeated_attach_loads_agent_once(launch_jvm, jdk):
    jvm = launch_jvm("common.Idle", runtime=jdk, options=None)
    jvm.expect("READY")
    assert "unknown option" in run_cli("attach", jvm.pid, "lisen=0", expected_status=2).stderr
    assert not find_mapped_agent_inodes(jvm.pid)
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda _: run_cli("attach", jvm.pid, *jvm.agent_options.split(",")).stdout, range(3)))
    assert sorted(text.split()[0] for text in outputs) == ["Loaded", "Process", "Process"]
    assert all("start-up load" in text for text in outputs if "Loaded" in text)
    assert len(find_mapped_agent_inodes(jvm.pid)) == 1
    assert not Path(f"/tmp/.attach_pid{jvm.pid}").exists()
    assert jvm.shut_down() == 0
    assert jvm.stdout.lines == ["READY"]


def test_commands_send_no_signal_to_non_jvm_process(tmp_path):
    """The fake JVM has libjvm, threads and signal handlers, like a Java embedder before it creates the VM."""
    fake_jvm = f"""
import ctypes, faulthandler, signal, sys, threading
ctypes.CDLL("{get_jdk().home}/lib/server/libjvm.so")
faulthandler.enable()
signal.signal(signal.SIGQUIT, lambda *_: print("SIGNALED", flush=True))
threading.Thread(target=threading.Event().wait, daemon=True).start()
print("READY", flush=True)
sys.stdin.read()"""
    for command in [[sys.executable, "-c", fake_jvm], ["sh", "-c", "echo READY; exec cat"]]:
        with Process(command, tmp_path) as process:
            process.expect("READY")
            for name in ["attach", "threads", "flags", "stat", "gc"]:
                assert "not a HotSpot JVM" in run_cli(name, process.pid, expected_status=1).stderr
            assert str(process.pid) not in run_cli("ps", "--quiet").stdout.split()
            assert process.shut_down() == 0
            assert process.stdout.lines == ["READY"]


def test_attach_failure_reports_cause_and_leaves_jvm_running(launch_jvm):
    for flags in [["-XX:+DisableAttachMechanism"], ["-XX:+DisableAttachMechanism", "-XX:-UsePerfData"]]:
        jvm = launch_jvm("common.Idle", flags=flags, options=None)
        jvm.expect("READY")
        assert "DisableAttachMechanism" in run_cli("attach", jvm.pid, jvm.agent_options, expected_status=1).stderr
        assert jvm.shut_down() == 0
        assert jvm.stdout.lines == ["READY"]

    jvm = launch_jvm("common.Idle", flags=["-XX:-EnableDynamicAgentLoading"], options=None)
    jvm.expect("READY")
    assert "EnableDynamicAgentLoading" in run_cli("attach", jvm.pid, jvm.agent_options, expected_status=1).stderr
    thread = max(int(task.name) for task in Path(f"/proc/{jvm.pid}/task").iterdir() if task.name != str(jvm.pid))
    assert f"thread of process {jvm.pid}" in run_cli("attach", thread, expected_status=1).stderr
    os.kill(jvm.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
    assert "is stopped" in run_cli("threads", jvm.pid, expected_status=1).stderr


def test_attach_to_jvm_without_sigquit_handler_succeeds(launch_jvm, jdk):
    jvm = launch_jvm("common.Idle", runtime=jdk, flags=["-Xrs"], options=None)
    jvm.expect("READY")
    run_cli("attach", jvm.pid, jvm.agent_options)
    assert jvm.shut_down() == 0


def test_commands_work_from_host_into_container(launch_in_container, jdk):
    jvm, pid = launch_in_container("cli.DeadlockScenarios", "noexec", runtime=jdk)
    summary = next(entry for entry in run_cli_json("ps")["jvms"] if entry["pid"] == pid)
    assert (summary["container_pid"], summary["main"]) == (1, "cli.DeadlockScenarios")
    assert int(run_cli_json("stat", pid)["threads"]) > 15
    spinner = next(
        g["threads"][0] for g in run_cli_json("threads", pid)["groups"] if g["threads"][0]["name"] == "spinner"
    )
    assert "cpu_nanos" in spinner
    jvm.send_line()
    assert run_cli_json("flags", pid, "UseG1GC")["flags"][0]["value"] == "true"

    assert "Loaded" in run_cli("attach", pid, "listen=off,dir=/tmp/recordings").stdout
    assert "already" in run_cli("attach", pid).stdout
    assert run_cli_json("gc", pid)["run"]["pid"] == 1
    assert len(find_mapped_agent_inodes(pid)) == 1
    assert not list(Path(f"/proc/{pid}/root/dev/shm").iterdir())


def test_threads_fails_without_signal_in_read_only_container(launch_in_container):
    jvm, pid = launch_in_container("common.Idle", "ro")
    assert "no writable /tmp" in run_cli("threads", pid, expected_status=1).stderr
    assert jvm.shut_down() == 0
    assert jvm.stdout.lines == ["READY"]


@requires_root
def test_root_attaches_to_jvm_of_other_user(launch_jvm, public_directory):
    shutil.copytree(CLASSES / "common", public_directory / "common")
    shutil.copy(AGENT, public_directory / "private.so")
    (public_directory / "private.so").chmod(0o600)
    flags = ["-XX:+HeapDumpOnOutOfMemoryError"]
    wrapper = [*AS_NOBODY, "env", "-C", str(public_directory)]
    jvm = launch_jvm("common.Idle", flags=flags, wrapper=wrapper, classpath=[public_directory], options=None)
    jvm.expect("READY")
    assert any("may not create" in finding["evidence"] for finding in run_cli_json("flags", jvm.pid)["findings"])
    run_cli("attach", jvm.pid, "listen=off,dir=off", "--library", public_directory / "private.so")
    assert len(find_mapped_agent_inodes(jvm.pid)) == 1
    assert jvm.shut_down() == 0


@requires_root
def test_attach_handles_stale_socket_of_other_user(launch_jvm, public_directory):
    shutil.copytree(CLASSES / "common", public_directory / "common")
    wrapper = [*AS_NOBODY, "env", "-C", str(public_directory)]
    jvm = launch_jvm("common.Idle", wrapper=wrapper, classpath=[public_directory], options=None)
    jvm.expect("READY")
    socket_path = Path(f"/tmp/.java_pid{jvm.pid}")
    socket_path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as stale_socket:
        stale_socket.bind(str(socket_path))
    socket_path.chmod(0o600)

    command = [*AS_NOBODY, shutil.copy(CLI, public_directory), "threads", str(jvm.pid)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, cwd="/")
    assert f"{socket_path} belongs to uid 0" in result.stderr
    assert "common.Idle.main" in run_cli("threads", jvm.pid).stdout
    assert jvm.shut_down() == 0
    assert jvm.stdout.lines == ["READY"]


@requires_root
def test_commands_reject_other_user(launch_jvm, public_directory):
    jvm = launch_jvm("common.Idle")
    jvm.expect("READY")
    cli = shutil.copy(CLI, public_directory)

    def run_as_nobody(*command):
        return subprocess.run([*AS_NOBODY, *command], capture_output=True, text=True, timeout=TIMEOUT_SECONDS, cwd="/")

    for name in ["attach", "threads", "gc", "heap"]:
        result = run_as_nobody(cli, name, str(jvm.pid))
        assert (result.returncode, result.stdout) == (1, "")
        assert "run as that user or root" in result.stderr
    assert str(jvm.pid) in run_as_nobody(cli, "ps", "-q").stdout.split()

    # The agent must check peer credentials itself, independently of the CLI.
    address = f"\0jvmwatch.{os.stat(f'/proc/{jvm.pid}/ns/pid').st_ino}.{jvm.pid}".ljust(108, "\0")
    client = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect({address!r}); print(s.makefile('rb').read())"
    assert "only the JVM's own user and root" in run_as_nobody("/usr/bin/python3", "-c", client).stdout
