"""`heap PID --hprof FILE`: the dump's contents, and the handling of the file."""

import stat
import subprocess
from pathlib import Path

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.namespaces import AS_PID_1, require_pid_namespace
from harness.paths import CLI
from harness.process import TIMEOUT_SECONDS
from harness.shark import read_with_shark

PREFIX = "heap.DumpContents$"
FLAGS = ["-Xmx64m", "-XX:TieredStopAtLevel=1"]


def start_dump_contents(launch_jvm, **settings):
    jvm = launch_jvm("heap.DumpContents", flags=FLAGS, **settings)
    jvm.expect("READY")
    return jvm


def get_application_counts(sections):
    return {name: count for name, count in sections["counts"].items() if name.startswith(PREFIX)}


def assert_is_running(jvm):
    jvm.send_line()
    jvm.expect("ALIVE")


@pytest.mark.only(where=lambda runtime: str(runtime) in ("8-parallel", "17-g1", "25-zgc", "27-g1"))
def test_shark_reads_same_objects_and_values_as_in_jvm_dump(launch_jvm, runtime, tmp_path):
    jvm = start_dump_contents(launch_jvm, runtime=runtime)
    paths = [tmp_path / name for name in ("snapshot.hprof", "redacted.hprof", "jvm.hprof")]
    summary = run_cli_json("heap", jvm.pid, "--hprof", paths[0])
    assert "primitive values zeroed" in run_cli("heap", jvm.pid, "--hprof", paths[1], "--redact").stdout
    run_tool(runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", paths[2])
    snapshot, redacted, expected = read_with_shark(*paths)

    assert int(summary["file_bytes"]) == paths[0].stat().st_size
    assert snapshot["totals"] == {"objects": summary["objects"], "dangling": "0"}
    assert get_application_counts(snapshot) == get_application_counts(redacted) == get_application_counts(expected)
    assert snapshot["counts"][f"{PREFIX}Item"] == "150001" and f"{PREFIX}Garbage" not in snapshot["counts"]
    assert f"{PREFIX}Base" in snapshot["locals"]
    assert snapshot["values"] == expected["values"]
    assert snapshot["values"]["DumpContents$Derived.latin1Text"] == "secret-marker-51"

    assert redacted["values"].pop("DumpContents$Derived.longs") == "300001 0"
    assert redacted["values"].pop("DumpContents$Derived.matrix") == snapshot["values"]["DumpContents$Derived.matrix"]
    assert {value.replace("false", "").strip("[], .0\0") for value in redacted["values"].values()} == {""}
    marker = "secret-marker-51".encode("utf-16-be" if runtime.jdk.version == 8 else "latin-1")
    assert marker in paths[0].read_bytes() and marker not in paths[1].read_bytes()
    assert run_cli_json("heap", paths[1])["suspects"][0]["holder"].endswith(("values", "longs"))


def test_dump_is_private_and_never_replaces_file(launch_jvm, tmp_path):
    jvm = start_dump_contents(launch_jvm)
    path, link = tmp_path / "heap.hprof", tmp_path / "link.hprof"
    subprocess.run([CLI, "heap", str(jvm.pid), "--hprof", path], check=True, timeout=TIMEOUT_SECONDS, umask=0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    contents = path.read_bytes()
    link.symlink_to(tmp_path / "absent")
    for existing in (path, link):
        assert "already exists" in run_cli("heap", jvm.pid, "--hprof", existing, expected_status=1).stderr
    assert path.read_bytes() == contents and not link.exists()

    new_path = tmp_path / "new.hprof"
    assert "No such file" in run_cli("heap", jvm.pid, "--hprof", new_path / "a", expected_status=1).stderr
    assert "needs the process id" in run_cli("heap", path, "--hprof", new_path, expected_status=1).stderr
    assert "--hprof" in run_cli("heap", jvm.pid, "--redact", expected_status=2).stderr
    assert "excludes" in run_cli("heap", jvm.pid, "--hprof", new_path, "--dump", expected_status=2).stderr


@pytest.mark.parametrize("signal_action", ["''", "-"], ids=["write_error", "killed"])
def test_failed_write_leaves_no_file(launch_jvm, tmp_path, signal_action):
    jvm = start_dump_contents(launch_jvm)
    (directory := tmp_path / "dumps").mkdir()
    script = f'trap {signal_action} XFSZ; exec prlimit --core=0 --fsize=2000000 "$@"'
    command = ["sh", "-c", script, "sh", CLI, "heap", str(jvm.pid), "--hprof", directory / "heap.hprof"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode != 0 and (result.returncode < 0 or "File too large" in result.stderr)
    assert list(directory.iterdir()) == []
    run_cli("heap", jvm.pid, "--hprof", directory / "heap.hprof")
    assert_is_running(jvm)
    assert jvm.agent_log_lines == []


def test_dump_is_written_to_directory_that_jvm_cannot_see(launch_jvm, tmp_path):
    require_pid_namespace()
    (directory := tmp_path / "dumps").mkdir()
    hide_directory = ["sh", "-c", 'mount -t tmpfs -o ro tmpfs "$0" && exec "$@"', str(directory)]
    jvm = start_dump_contents(launch_jvm, wrapper=[*AS_PID_1, *hide_directory], options="snapshot=on")
    pid = Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text().strip()
    run_cli("heap", pid, "--hprof", directory / "heap.hprof")
    counts = {row["name"]: row["instances"] for row in run_cli_json("heap", directory / "heap.hprof")["classes"]}
    assert counts[f"{PREFIX}Item"] == "150001"


def test_heap_that_cannot_be_copied_is_refused(launch_jvm, tmp_path):
    jvm = launch_jvm("heap.DumpContents", flags=[*FLAGS, "-XX:+UseG1GC", f"-XX:AllocateHeapAt={tmp_path}"])
    jvm.expect("READY")
    errors = run_cli("heap", jvm.pid, "--hprof", tmp_path / "heap.hprof", expected_status=1).stderr
    assert "shared memory" in errors and f"jcmd {jvm.pid} GC.heap_dump" in errors
    assert not (tmp_path / "heap.hprof").exists()
