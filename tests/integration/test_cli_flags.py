"""The flags command, compared with jcmd, and its findings on real JVMs."""

import re

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.jdks import COLLECTOR_FLAGS
from harness.runtime_filters import is_representative

MIB = 1 << 20


@pytest.fixture
def get_findings(tmp_path, monkeypatch):
    def query_findings(jvm, limit="max"):
        for name, value in write_fake_cgroup(tmp_path / "system", {"memory.max": limit}, jvm.pid).items():
            monkeypatch.setenv(name, value)
        return {finding["id"]: finding["evidence"] for finding in run_cli_json("flags", jvm.pid).get("findings", [])}

    return query_findings


def test_flags_match_jcmd(launch_jvm, jdk, get_findings):
    settings = ["-Xmx96m", "-XX:MaxGCPauseMillis=77", "-XX:OnError=a=b", "-XX:OnError=c", "-Dtoken=hunter2"]
    jvm = launch_jvm("common.Idle", runtime=jdk, flags=[*settings, "-XX:+ExitOnOutOfMemoryError"], options=None)
    jvm.expect("READY")
    actual = {flag["name"]: flag for flag in run_cli_json("flags", jvm.pid)["flags"]}
    reference = re.findall(r"-XX:([+-]?)(\w+)(?:=(\S*))?", run_tool(jdk, "jcmd", jvm.pid, "VM.flags"))
    assert actual.keys() == {name for _, name, _ in reference}
    for sign, name, value in reference:
        assert {"+": "true", "-": "false"}.get(sign, value) in actual[name]["value"].split("\n"), name
    assert actual["OnError"]["value"] == "a=b\nc"
    assert actual["MaxHeapSize"]["origin"] == actual["MaxGCPauseMillis"]["origin"] == "FLAG_ORIGIN_COMMAND_LINE"
    assert actual["InitialHeapSize"].get("origin") == ("FLAG_ORIGIN_ERGONOMIC" if jdk.version > 8 else None)

    all_flags = run_cli_json("flags", jvm.pid, "--all")["flags"]
    assert len(all_flags) > 400
    assert all(re.fullmatch(r"\w+", flag["name"]) and "{" not in flag.get("value", "") for flag in all_flags)
    text = run_cli("flags", jvm.pid).stdout
    assert re.search(r"MaxHeapSize +command line +100663296 \(96 MiB\)", text)
    assert "hunter2" not in text
    assert "no flag matching" in run_cli("flags", jvm.pid, "nonexistent", expected_status=1).stderr
    assert not get_findings(jvm, 512 * MIB)


def test_exit_on_oom_flag_is_reported_as_set_with_agent(launch_jvm):
    jvm = launch_jvm("common.Idle", flags=["-XX:+ExitOnOutOfMemoryError"])
    jvm.expect("READY")
    assert run_cli_json("flags", jvm.pid, "exitonoutofmemory")["flags"][0]["value"] == "true"


@pytest.mark.only(where=is_representative)
def test_memory_finding_includes_non_heap_memory(launch_jvm, runtime, get_findings):
    jvm = launch_jvm("cli.Workload", "retain:40", runtime=runtime, flags=["-Xmx100m"], options=None)
    jvm.expect("READY")
    non_heap_pattern = r"100 MiB \+ (\d+)\S* MiB outside"
    initial_mib = int(re.search(non_heap_pattern, get_findings(jvm, 100 * MIB)["memory_over_limit"])[1])
    limit = (100 + initial_mib + 20) * MIB
    jvm.send_line("retain:20")
    jvm.expect("READY")
    assert not get_findings(jvm, limit)
    jvm.send_line("direct:40")
    jvm.expect("READY")
    assert (
        initial_mib + 30
        <= int(re.search(non_heap_pattern, get_findings(jvm, limit)["memory_over_limit"])[1])
        <= initial_mib + 60
    )


def test_flags_detects_implicit_serial_gc_and_ignored_container_limit(launch_jvm, jdk, get_findings, monkeypatch):
    monkeypatch.setitem(COLLECTOR_FLAGS, "g1", [])
    flags = ["-XX:+NeverActAsServerClassMachine"] if jdk.version < 27 else []
    jvm = launch_jvm("common.Idle", runtime=jdk, flags=flags, options=None)
    jvm.expect("READY")
    # JDK 27 selects G1 on every host.
    assert get_findings(jvm).keys() == ({"serial_by_accident"} if jdk.version < 27 else set())
    assert "it would have chosen 64 MiB" in get_findings(jvm, 128 * MIB)["limit_missed"]


def test_heap_dump_finding_predicts_dump_result(launch_jvm, jdk, get_findings, tmp_path):
    (tmp_path / "old.hprof").touch()
    (tmp_path / "literal%p.hprof").touch()
    for path in [tmp_path / "old.hprof", "missing/new.hprof", tmp_path / "literal%p.hprof", tmp_path]:
        flags = ["-Xmx8m", "-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={path}"]
        jvm = launch_jvm("cli.Workload", runtime=jdk, flags=flags, options=None)
        jvm.expect("READY")
        predicted_to_fail = "heap_dump_will_fail" in get_findings(jvm)
        jvm.send_line("retain:99")
        assert predicted_to_fail == (jvm.expect("Unable to create|Heap dump file created")[0] == "Unable to create")


def test_set_changes_manageable_flags_only(launch_jvm, jdk):
    jvm = launch_jvm("common.Idle", runtime=jdk, options=None)
    jvm.expect("READY")
    settings = ["--set", "heapdumponoutofmemoryerror=ON", "--set", "HeapDumpPath=/no such/a.hprof"]
    report = run_cli_json("flags", *settings, jvm.pid)
    assert report["changes"] == [
        {"name": "HeapDumpOnOutOfMemoryError", "old_value": "false", "new_value": "true"},
        {"name": "HeapDumpPath", "new_value": "/no such/a.hprof"},
    ]
    assert "heap_dump_will_fail" in [finding["id"] for finding in report["findings"]]
    assert "-XX:+HeapDumpOnOutOfMemoryError" in run_tool(jdk, "jcmd", jvm.pid, "VM.flags")
    assert re.search(r"MinHeapFreeRatio +\d+ +25", run_cli("flags", jvm.pid, "--set", "MinHeapFreeRatio=25").stdout)

    for setting, status, message in [
        ("NoSuchFlag=1", 1, "no flag NoSuchFlag"),
        ("MaxHeapSize=1g", 1, "MaxHeapSize is not manageable"),
        ("MinHeapFreeRatio=12abc", 1, "expected a non-negative integer"),
        ("MinHeapFreeRatio=200", 1, "cannot set MinHeapFreeRatio to '200'"),
        ("MinHeapFreeRatio", 2, "not NAME=VALUE"),
    ]:
        assert message in run_cli("flags", jvm.pid, "--set", setting, expected_status=status).stderr
    run_cli("flags", jvm.pid, "--set", "MinHeapFreeRatio=30", "--set", "NoSuchFlag=1", expected_status=1)
    assert run_cli_json("flags", jvm.pid, "MinHeapFreeRatio")["flags"][0]["value"] == "25"


def test_agent_findings_follow_changed_heap_dump_path(launch_jvm, tmp_path):
    jvm = launch_jvm("common.Idle", flags=["-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=/no/such"])
    jvm.wait_for_stderr("The heap dump will fail")
    run_cli("flags", jvm.pid, "--set", f"HeapDumpPath={tmp_path}")
    assert "/no/such" not in run_cli("report", jvm.pid, "--json").stdout
    run_cli("flags", jvm.pid, "--set", "HeapDumpPath=/no/other")
    assert "/no/other" in run_cli("report", jvm.pid, "--json").stdout
