"""Live snapshots of ZGC's heap, which a child process copies during the pause."""

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import run_cli_json
from harness.snapshots import EXPECTED_HOLDER, SCENARIOS_CLASS, get_holder, report_caught_error

MIB = 2**20


def has_live_zgc_snapshot(runtime):
    return runtime.collector.startswith("zgc") and runtime.jdk.version >= 21


def is_default_zgc(runtime):
    return str(runtime) == "25-zgc"


def take_snapshots(jvm, count):
    """Returns the instance counts of each analysis."""
    analyses = [run_cli_json("heap", jvm.pid) for _ in range(count)]
    sources = [analysis["source"] for analysis in analyses]
    if str(jvm.runtime) == "21-zgc":  # It falls back to a dump if objects are moving at every attempt
        assert "HEAP_SOURCE_LIVE_SNAPSHOT" in sources
    else:
        assert set(sources) == {"HEAP_SOURCE_LIVE_SNAPSHOT"}
    live = [analysis for analysis in analyses if analysis["source"] == "HEAP_SOURCE_LIVE_SNAPSHOT"]
    return [{row["name"]: int(row["instances"]) for row in analysis["classes"]} for analysis in live]


@pytest.mark.only(where=has_live_zgc_snapshot)
def test_snapshot_is_exact_while_objects_are_relocated(launch_jvm, runtime, select_scale):
    flags = ["-Xmx96m", "-XX:+UnlockDiagnosticVMOptions", "-XX:+ZStressRelocateInPlace", "-XX:ZFragmentationLimit=1"]
    jvm = launch_jvm("heap.RelocationWorkload", runtime=runtime, flags=flags)
    jvm.expect("READY")
    for counts in take_snapshots(jvm, select_scale(4, 300)):
        # The mutator's local variables, which are listed before the heap is copied, add a few.
        assert 50_000 <= counts["heap.RelocationWorkload$Node"] <= 50_003
        assert 75_000 <= counts["heap.RelocationWorkload$Leaf"] <= 75_004
        assert "(other)" not in counts
    assert jvm.shut_down() == 0


@pytest.mark.only(where=has_live_zgc_snapshot)
def test_snapshot_reads_virtual_threads_during_class_unloading(launch_jvm, runtime, select_scale):
    jvm = launch_jvm("heap.MutatorWorkload", runtime=runtime, flags=["-Xmx96m"])
    jvm.expect("READY")
    for counts in take_snapshots(jvm, select_scale(3, 300)):
        assert (counts["heap.MutatorWorkload$Retained"], counts["heap.MutatorWorkload$Parked"]) == (20_000, 200)
    assert jvm.shut_down() == 0


@pytest.mark.only(where=is_default_zgc)
def test_heap_is_read_in_place_without_memory_for_copy(launch_jvm, runtime, tmp_path):
    env = write_fake_cgroup(tmp_path / "system", {"memory.max": 4096 * MIB, "memory.current": 4016 * MIB})
    jvm = launch_jvm(SCENARIOS_CLASS, 100, 0, 0, runtime=runtime, flags=["-Xmx200m"], env=env)
    jvm.expect("READY")
    analysis = run_cli_json("heap", jvm.pid)
    assert (analysis["source"], analysis["suspects"][0]["holder"]) == ("HEAP_SOURCE_LIVE_SNAPSHOT", EXPECTED_HOLDER)
    assert any("application was paused" in note for note in analysis["notes"])


@pytest.mark.only(where=is_default_zgc)
def test_caught_error_has_holder(launch_jvm, runtime):
    jvm = launch_jvm(SCENARIOS_CLASS, 20, 0, 0, runtime=runtime, flags=["-Xmx96m"])
    jvm.expect("READY")
    assert get_holder(report_caught_error(jvm)) == EXPECTED_HOLDER
