"""Commands do not overwrite their input, and reports survive I/O failures."""

import os
import resource
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness.cli import read_events, run_cli, run_cli_json
from harness.paths import CLI, ROOT
from harness.process import wait_until

FIXTURES = ROOT / "tests/fixtures/format_v1"


@pytest.fixture
def run_directory(tmp_path, monkeypatch):
    """Copies a saved run and heap.pb to the working directory."""
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return next(tmp_path.glob("run-*"))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_output_that_is_an_input_is_rejected(run_directory, tmp_path):
    Path("symlink").symlink_to("heap.pb")
    Path("hardlink").hardlink_to("heap.pb")
    Path("segment").hardlink_to(run_directory / "events-00000001.pb")
    shutil.copy("heap.pb", "baseline.pb")
    original_files = read_files(tmp_path)
    aliases = ["heap.pb", tmp_path / "heap.pb", "expected/../heap.pb", "symlink", "hardlink"]
    report = run_directory / "report-0001.pb"
    for arguments in [
        *(["heap", "heap.pb", option, alias] for option in ("--html", "--save") for alias in aliases),
        ["heap", "symlink", "--save", "heap.pb"],
        ["heap", "heap.pb", "--diff", "baseline.pb", "--save", "baseline.pb"],
        ["heap", "heap.pb", "--diff", "baseline.pb", "--html", "./baseline.pb"],
        ["heap", "heap.pb", "--save", run_directory / "state.pb"],
        ["gc", ".", "--html", "segment"],
        ["report", run_directory, "--html", report],
        ["report", report, "--html", report],
        ["report", report, "--html", "segment"],
    ]:
        assert "would overwrite" in run_cli(*arguments, expected_status=1).stderr
    assert "same file" in run_cli("heap", "heap.pb", "--save", "new", "--html", "./new", expected_status=1).stderr
    assert read_files(tmp_path) == original_files


def test_output_is_replaced_atomically_through_symlink(run_directory, tmp_path):
    page = Path("page.html")
    page.write_text("old page")
    page.chmod(0o644)
    Path("link").symlink_to(page)
    original_files = read_files(tmp_path)
    command = ["sh", "-c", 'trap "" XFSZ; exec prlimit --fsize=100 "$@"', "sh", CLI, "gc", ".", "--html", "link"]
    assert "cannot write link: File too large" in subprocess.run(command, capture_output=True, text=True).stderr
    assert read_files(tmp_path) == original_files
    run_cli("gc", run_directory, "--html", "link")
    assert Path("link").is_symlink()
    assert "<script" in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o644


def test_output_to_open_descriptor_is_written_in_place(run_directory):
    with open("page.html", "w+") as file:
        command = [CLI, "gc", run_directory, "--html", f"/dev/fd/{file.fileno()}"]
        subprocess.run(command, pass_fds=[file.fileno()], capture_output=True, check=True)
        assert "<script" in file.read()


def test_report_skips_corrupt_files(run_directory):
    expected_headline = run_cli_json("report", run_directory)["headline"]
    for name in ("state.pb", "report-0002.pb"):
        (run_directory / name).write_bytes(b"\xff" * 100)
    result = run_cli("report", run_directory, "--json")
    assert expected_headline in result.stdout
    assert result.stderr.count("is not a jvmwatch report") == 2


def test_report_is_saved_at_descriptor_limit(launch_jvm):
    jvm = launch_jvm("agent.OutputScenarios", "descriptor-limit", flags=["-Xmx32m"])
    jvm.expect("READY")
    wait_until(lambda: list(jvm.output_directory.glob("*/events-*")))
    resource.prlimit(jvm.pid, resource.RLIMIT_NOFILE, (100, 100))
    jvm.send_line()
    wait_until(lambda: len(os.listdir(f"/proc/{jvm.pid}/fd")) == 100)
    jvm.send_line()
    jvm.expect("CAUGHT")

    def list_reported_resources():
        return {run_cli_json("report", path)["resource"] for path in jvm.output_directory.glob("*/report-*")}

    wait_until(lambda: list_reported_resources() >= {"RESOURCE_FILE_DESCRIPTORS", "RESOURCE_HEAP"})


def test_report_replaces_events_on_full_disk(launch_jvm):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare is not permitted")
    mount = 'mkdir output && mount -t tmpfs -o size=1m disk output && exec "$@"'
    wrapper = [*unshare, "sh", "-c", mount, "sh"]
    jvm = launch_jvm("agent.OutputScenarios", "caught-oom", flags=["-Xmx32m"], wrapper=wrapper)
    jvm.expect("READY")
    assert read_events(jvm.pid, "class_load")
    directory = Path(f"/proc/{jvm.pid}/cwd/output")
    with pytest.raises(OSError, match="No space left"):
        (directory / "filler").write_bytes(bytes(1 << 20))
    jvm.send_line()
    [report] = wait_until(lambda: list(directory.glob("*/report-*")))
    assert run_cli_json("report", report)["trigger"] == "TRIGGER_EXHAUSTION"
