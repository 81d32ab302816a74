"""The ps and stat commands, compared with jstat."""

import getpass
import json
import os
import signal
from pathlib import Path

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.paths import CLI
from harness.process import Process

MIB = 1 << 20
SPACES = {"S0": "survivor0", "S1": "survivor1", "E": "eden", "O": "old", "M": "metaspace", "CCS": "class_space"}
COLLECTIONS = {"YGC": "young_collections", "FGC": "full_collections", "CGC": "concurrent_collections"}


def parse_columns(text):
    headings, values = text.splitlines()[:2]
    return dict(zip(headings.split(), values.split(), strict=True))


def find_ps_entry(pid):
    return next(jvm for jvm in run_cli_json("ps")["jvms"] if jvm["pid"] == pid)


def test_stat_matches_jstat_on_stopped_jvm_without_agent(launch_jvm, runtime):
    jvm = launch_jvm(
        "cli.Workload", "retain:4", "churn:80", "gc:1", "churn:30", runtime=runtime, flags=["-Xmx64m"], options=None
    )
    jvm.expect("READY")
    os.kill(jvm.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)

    reference = parse_columns(run_tool(runtime.jdk, "jstat", "-gc", jvm.pid))
    actual = run_cli_json("stat", jvm.pid)
    for name, field in SPACES.items():
        for suffix, part in [("C", "capacity_bytes"), ("U", "used_bytes")]:
            expected = float(reference[name + suffix].replace("-", "0"))
            assert int(actual.get(field, {}).get(part, 0)) / 1024 == pytest.approx(expected, abs=0.06), name + suffix
    assert int(actual["old"]["capacity_bytes"]) > 0
    text = parse_columns(run_cli("stat", jvm.pid).stdout)
    assert [name for name in text if name in reference] == list(reference)
    for name in COLLECTIONS.keys() & reference.keys():
        assert text[name] == reference[name]
        if reference[name] != "-":
            assert float(text[name + "T"]) == pytest.approx(float(reference[name + "T"]), abs=0.0011)
            assert actual[COLLECTIONS[name]]["count"] == reference[name]

    summary = find_ps_entry(jvm.pid)
    assert summary["main"] == "cli.Workload"
    assert summary["collector"] == "COLLECTOR_" + runtime.collector.split("_")[0].upper()
    assert summary["agent"] is False
    assert int(summary["heap_max_bytes"]) == 64 * MIB
    assert 4 * MIB <= int(summary["heap_used_bytes"]) <= 64 * MIB
    assert 0 < summary["gc_load"] < 1


def test_stat_gcutil_class_and_gccause_match_jstat(launch_jvm, jdk):
    jvm = launch_jvm("cli.Workload", "retain:4", "gc:1", runtime=jdk, flags=["-Xmx64m"], options=None)
    jvm.expect("READY")
    reference, actual = (
        parse_columns(run_tool(jdk, "jstat", "-gcutil", jvm.pid)),
        run_cli("stat", "-gcutil", jvm.pid).stdout,
    )
    for name in ["O", "M", "CCS", "FGC"]:
        assert float(parse_columns(actual)[name]) == pytest.approx(float(reference[name]), abs=0.011)
    loaded = run_tool(jdk, "jstat", "-class", jvm.pid).splitlines()[1].split()[0]
    assert parse_columns(run_cli("stat", jvm.pid, "--class").stdout)["Loaded"] == loaded
    assert parse_columns(run_cli("stat", jvm.pid, "--gccause").stdout)["LGCC"] == "System.gc()"


def test_stat_repeats_until_count_or_jvm_exit(launch_jvm, tmp_path):
    jvm = launch_jvm("common.Idle", "--password=hunter2", flags=["-Dtoken=hunter2"])
    jvm.expect("READY")
    assert find_ps_entry(jvm.pid)["agent"] is True
    assert str(jvm.pid) in run_cli("ps", "-q").stdout.split()
    assert "hunter2" not in run_cli("ps").stdout + run_cli("ps", "--json").stdout
    assert len(run_cli("stat", jvm.pid, "5", 3).stdout.splitlines()) == 4
    rows = [json.loads(line) for line in run_cli("stat", jvm.pid, "0.02 S", 2, "--json").stdout.splitlines()]
    assert int(rows[0]["uptime_nanos"]) < int(rows[1]["uptime_nanos"])
    with Process([CLI, "stat", str(jvm.pid), "10ms"], tmp_path) as stat_process:
        stat_process.expect(r"\d")
        jvm.shut_down()
        assert stat_process.wait() == 0
        assert "has exited" in stat_process.stderr.text


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can open a removed file")
def test_stat_reads_deleted_perf_data_file(launch_jvm):
    jvm = launch_jvm("common.Idle", options=None)
    jvm.expect("READY")
    Path(f"/tmp/hsperfdata_{getpass.getuser()}/{jvm.pid}").unlink()
    assert int(run_cli_json("stat", jvm.pid)["threads"]) > 0


def test_stat_requires_agent_without_perf_data_file(launch_jvm, jdk):
    jvm = launch_jvm("cli.Workload", "gc:2", runtime=jdk, flags=["-XX:+PerfDisableSharedMem"], options=None)
    jvm.expect("READY")
    assert "heap_used_bytes" not in find_ps_entry(jvm.pid)
    assert find_ps_entry(jvm.pid)["main"] == "cli.Workload"
    assert f"jvmwatch attach {jvm.pid}" in run_cli("stat", jvm.pid, expected_status=1).stderr
    run_cli("attach", jvm.pid, jvm.agent_options)
    assert run_cli_json("stat", jvm.pid)["full_collections"]["count"] == "2"
