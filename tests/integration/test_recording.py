"""The recording format, its disk budget, and I/O failures."""

import gzip
import shutil
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness.cli import read_events, run_cli
from harness.paths import CACHE, ROOT, TEST_APPS
from harness.process import wait_until


def list_segments(directory):
    return sorted(directory.glob("run-*/events-*.pb"))


def record_gc_workload(launch_jvm, **settings):
    jvm = launch_jvm("agent.GcWorkload", 100, flags=["-Xmx64m"], **settings)
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.shut_down() == 0
    return jvm


def test_segment_is_readable_by_protoc_and_private(launch_jvm):
    jvm = record_gc_workload(launch_jvm, options="label.team=payments")
    [segment] = list_segments(jvm.output_directory)
    protoc = CACHE / "build-packages/protoc"
    command = [protoc, "-I", ROOT / "proto", "--decode=jvmwatch.v1.Segment", "jvmwatch/v1/events.proto"]
    text = subprocess.run(command, input=segment.read_bytes(), capture_output=True, check=True).stdout.decode()
    assert text.startswith("format_version: 1\nrun {")
    assert 'main: "agent.GcWorkload"' in text
    assert 'value: "payments"' in text
    decoded = read_events(jvm.output_directory)
    assert text.count("\nevents {") == len(decoded)
    assert "vm_exit" in decoded[-1]
    assert int(decoded[-2]["sample"]["heap"]["used"]) > 0
    assert [stat.S_IMODE(path.stat().st_mode) for path in (jvm.output_directory, segment.parent, segment)] == [
        0o700,
        0o700,
        0o600,
    ]


def test_truncated_or_gzipped_segment_is_readable(launch_jvm):
    jvm = record_gc_workload(launch_jvm)
    [segment] = list_segments(jvm.output_directory)
    all_events = read_events(jvm.output_directory)
    data = segment.read_bytes()
    segment.write_bytes(data[:-3])
    assert read_events(jvm.output_directory) == read_events(segment.parent) == all_events[:-1]
    segment.unlink()
    segment.with_suffix(".pb.gz").write_bytes(gzip.compress(data))
    assert read_events(jvm.output_directory) == all_events


def test_relative_output_directory_resolves_against_working_directory(launch_jvm, jdk):
    for _ in range(3):
        jvm = launch_jvm("common.Idle", runtime=jdk, options="dir=runs/")
        assert jvm.shut_down() == 0
        assert read_events(jvm.directory / "runs", "vm_exit")


def test_events_rejects_paths_without_recording(tmp_path):
    assert "contains no recording" in run_cli("events", tmp_path, expected_status=1).stderr
    assert "No such file" in run_cli("events", tmp_path / "absent", expected_status=1).stderr
    (tmp_path / "notes.txt").write_text("some text")
    assert "not a jvmwatch recording" in run_cli("events", tmp_path / "notes.txt", expected_status=1).stderr


def test_events_are_flushed_periodically_and_survive_sigkill(launch_jvm):
    jvm = launch_jvm("agent.Lifecycle", 5)
    jvm.send_line()
    jvm.expect("LOADED")
    load_time = time.time_ns()
    wait_until(lambda: list_segments(jvm.output_directory))
    wait_until(
        lambda: any("sample" in e and int(e["time_unix_nanos"]) > load_time for e in read_events(jvm.output_directory))
    )
    jvm.kill()
    assert (
        len(
            [
                thread
                for thread in read_events(jvm.output_directory, "thread_end")
                if thread["name"].startswith("short-lived")
            ]
        )
        == 5
    )
    assert read_events(jvm.output_directory, "vm_exit") == []


def test_runs_stay_within_disk_budget(launch_jvm, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    (shared / "notes.txt").write_text("unrelated file")
    for _ in range(2):
        jvm = launch_jvm("agent.Lifecycle", 1500, options=f"dir={shared},keep=256K")
        jvm.send_line()
        jvm.expect("LOADED")
        assert jvm.shut_down() == 0
        assert sum(path.stat().st_size for path in shared.glob("run-*/*")) <= 256 << 10
    assert {segment.parent.name.split("-")[-1] for segment in list_segments(shared)} == {str(jvm.pid)}
    assert "vm_exit" in read_events(shared)[-1]
    assert (shared / "notes.txt").read_text() == "unrelated file"


def test_deleted_directory_is_recreated_but_symlink_is_not_followed(launch_jvm, tmp_path):
    jvm = launch_jvm("common.Idle")
    wait_until(lambda: list_segments(jvm.output_directory))
    jvm.output_directory.rename(tmp_path / "old")
    shutil.rmtree(tmp_path / "old", ignore_errors=True)
    wait_until(lambda: list_segments(jvm.output_directory) and read_events(jvm.output_directory, "sample"))
    (tmp_path / "link-target").mkdir()
    jvm.output_directory.rename(tmp_path / "older")
    jvm.output_directory.symlink_to(tmp_path / "link-target")
    shutil.rmtree(tmp_path / "older", ignore_errors=True)
    jvm.scrape_until(lambda m: m.get_sum("jvmwatch_feature_disabled", feature="recording"))
    assert list((tmp_path / "link-target").iterdir()) == []


def test_full_disk_drops_events_until_space_is_available(launch_jvm, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare is not permitted")
    mount = 'mkdir output && mount -t tmpfs -o size=1m disk output && head -c 1m /dev/zero >output/filler && exec "$@"'
    jvm = launch_jvm("agent.Lifecycle", 5, wrapper=[*unshare, "sh", "-c", mount, "sh"])
    jvm.scrape_until(lambda m: m.get_value("jvmwatch_dropped_events_total", stage="recording") > 0)
    Path(f"/proc/{jvm.pid}/cwd/output/filler").unlink()
    jvm.scrape_until(lambda m: not m.get_values("jvmwatch_feature_disabled", feature="recording"))
    jvm.send_line()
    jvm.expect("LOADED")
    assert (
        len([thread for thread in read_events(jvm.pid, "thread_end") if thread["name"].startswith("short-lived")]) == 5
    )
    assert jvm.shut_down() == 0
    [error_line] = jvm.agent_log_lines
    assert "No space left on device" in error_line


def test_short_write_leaves_no_partial_record(launch_jvm):
    jvm = launch_jvm("agent.Lifecycle", 2000, wrapper=["prlimit", "--fsize=100000"])
    jvm.expect("READY")
    wait_until(lambda: list_segments(jvm.output_directory) and read_events(jvm.output_directory, "class_load"))
    jvm.send_line()
    jvm.expect("LOADED")
    jvm.scrape_until(lambda m: m.get_value("jvmwatch_dropped_events_total", stage="recording") > 0)
    assert jvm.shut_down() == 0
    [error_line] = jvm.agent_log_lines
    assert "File too large" in error_line
    assert run_cli("events", jvm.output_directory).stderr == ""


def test_blocked_write_does_not_block_gc_scrape_or_exit(launch_jvm):
    jvm = launch_jvm(
        "agent.GcWorkload", 500, flags=["-Xmx64m"], env={"LD_PRELOAD": str(TEST_APPS / "libblocking_disk.so")}
    )
    jvm.expect("READY")
    wait_until(lambda: list_segments(jvm.output_directory) and read_events(jvm.output_directory, "class_load"))
    (jvm.directory / "block-writes").touch()
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.scrape().get_sum("jvmwatch_gc_pause_seconds_count") > 5
    assert jvm.shut_down() == 0
    assert read_events(jvm.output_directory, "gc_pause") == []
