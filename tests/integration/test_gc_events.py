"""GC pause events, compared with the JVM's GC log."""

from collections import Counter

import pytest

from harness.cli import read_events, run_cli
from harness.gc_log import get_gc_log_flags, read_logged_pauses

HEAP_ROLES = ("POOL_ROLE_EDEN", "POOL_ROLE_SURVIVOR", "POOL_ROLE_OLD")


def get_kind(pause):
    return pause["kind"].removeprefix("PAUSE_KIND_").lower()


def assert_mixed_pauses_are_classified(recorded, logged):
    """A mixed pause can be classified as young, mainly after an evacuation failure; see docs/limits.md."""
    mixed = [pause for pause in logged if pause.kind == "mixed"]
    failed_count = sum("Evacuation Failure" in pause.line for pause in mixed)
    missed_count = len(mixed) - sum(get_kind(pause) == "mixed" for pause in recorded)
    assert 0 <= missed_count <= max(2, len(mixed) // 4, failed_count)
    return missed_count


def assert_same_kinds(recorded, logged):
    missed_count = assert_mixed_pauses_are_classified(recorded, logged)
    recorded, logged = Counter(map(get_kind, recorded)), Counter(pause.kind for pause in logged)
    assert recorded + Counter(mixed=missed_count) == logged + Counter(young=missed_count)


def assert_degenerated_pauses_are_classified(recorded, logged):
    """The pause that follows a degenerated one can be classified as full too; see docs/limits.md."""
    recorded, logged = Counter(map(get_kind, recorded)), Counter(pause.kind for pause in logged)
    assert recorded.keys() <= {"full", "concurrent_phase"}
    assert abs(recorded["full"] - logged["full"]) <= (max(2, logged["full"] // 4) if logged["full"] else 0)


def sum_heap_bytes(pause, field):
    return sum(int(pool[field]) for pool in pause["pools"] if pool["role"] in HEAP_ROLES)


def run_gc_workload(launch_jvm, runtime, *flags):
    jvm = launch_jvm(
        "agent.GcWorkload", 700, runtime=runtime, flags=["-Xmx96m", "-Xms96m", *get_gc_log_flags(runtime.jdk), *flags]
    )
    jvm.expect("READY")
    jvm.send_line()
    jvm.expect("DONE")
    return jvm


def read_reportable_pauses(jvm):
    # JDK 8 sends no JVMTI event for G1's cleanup pause.
    return [pause for pause in read_logged_pauses(jvm.directory) if "[GC cleanup" not in pause.line]


def get_max_live_set_bytes(metrics, runtime):
    """GcWorkload retains 24 MiB. A concurrent cycle also leaves garbage in the regions that it does not evacuate."""
    return metrics.get_sum("jvm_memory_used_bytes", area="heap") + (4 << 20) if runtime.is_concurrent else 32 << 20


def test_pauses_match_gc_log(launch_jvm, runtime):
    jvm = run_gc_workload(launch_jvm, runtime, "-Xcheck:jni")
    has_cycles = runtime.is_concurrent
    metrics = jvm.scrape_until(
        lambda m: (
            m.get_sum("jvmwatch_gc_pause_seconds_count") == len(read_events(jvm.pid, "gc_pause"))
            and m.get_sum("jvmwatch_heap_allocated_bytes_total") > 680 << 20
            # Cycles are polled, so the first scrape can show the live set of an earlier cycle.
            and 23 << 20 < m.get_sum("jvmwatch_heap_live_set_bytes") < get_max_live_set_bytes(m, runtime)
            and (m.get_sum("jvmwatch_gc_concurrent_cycles_total") or not has_cycles)
        )
    )
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []
    assert jvm.stdout_lines == ["READY", "DONE"]

    logged = read_reportable_pauses(jvm)
    recorded = read_events(jvm.output_directory, "gc_pause")
    assert len(logged) > 5
    # A concurrent collector can pause during JVM exit, after JVMTI events have stopped.
    assert 0 <= len(logged) - len(recorded) <= (0 if runtime.collector in ("serial", "parallel") else 4)
    logged = logged[: len(recorded)]
    if runtime.collector.startswith("shenandoah") and runtime.jdk.version >= 25:
        assert_degenerated_pauses_are_classified(recorded, logged)
    else:
        assert_same_kinds(recorded, logged)

    # The log and the agent take their timestamps at slightly different points. CPU contention increases some of the
    # differences, so check the first quartile.
    errors_millis = sorted(
        abs(int(actual["duration_nanos"]) / 1e6 - reference.millis)
        for actual, reference in zip(recorded, logged, strict=True)
    )
    assert errors_millis[len(errors_millis) // 4] < 1

    assert "System.gc()" in {pause.get("cause") for pause in recorded}
    assert all("cpu_nanos" in pause and pause["pools"] for pause in recorded if get_kind(pause) != "young")
    assert metrics.get_value("jvmwatch_heap_allocated_bytes_total") < 740 << 20
    assert 0 < metrics.get_value("jvmwatch_gc_time_ratio") < 1
    assert (
        metrics.get_value("jvmwatch_safepoint_seconds_total")
        > metrics.get_value("jvmwatch_safepoint_sync_seconds_total")
        > 0
    )
    if has_cycles:
        assert read_events(jvm.output_directory, "gc_cycle")
    else:
        young = [p for p in recorded if get_kind(p) == "young" and "after_bytes" in p["pools"][0]]
        assert sum(sum_heap_bytes(p, "before_bytes") - sum_heap_bytes(p, "after_bytes") for p in young) > 100 << 20
        assert metrics.get_value("jvmwatch_heap_promoted_bytes_total") > 20 << 20
        assert "jvmwatch_gc_tenuring_threshold" in metrics
        assert ("jvmwatch_gc_survivor_bytes" in metrics) == (runtime.collector != "parallel")
        assert {p["collector"] for p in recorded} - {"G1 Concurrent GC"} <= set(
            metrics.sum_by_label("jvm_gc_collection_seconds_count", "gc")
        )


@pytest.mark.only(where=lambda runtime: runtime.collector in ("g1", "serial"))
@pytest.mark.parametrize("flag", ["-XX:+PerfDisableSharedMem", "-XX:-UsePerfData"])
def test_core_metrics_do_not_require_perf_data_file(launch_jvm, runtime, flag):
    jvm = run_gc_workload(launch_jvm, runtime, flag)
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvm_gc_collection_seconds_count") > 5)
    assert metrics.get_value("jvm_memory_used_bytes", area="heap") > 23 << 20
    assert metrics.get_value("jvm_threads_current") > 3
    assert metrics.get_value("jvm_classes_currently_loaded") > 300
    assert ("jvmwatch_safepoints_total" in metrics) == (flag != "-XX:-UsePerfData")
    assert jvm.shut_down() == 0
    logged, recorded = read_reportable_pauses(jvm), read_events(jvm.output_directory, "gc_pause")
    kinds = Counter(map(get_kind, recorded))
    assert kinds["full"] == sum(pause.kind == "full" for pause in logged) > 0
    assert kinds["young"] > 5
    assert_mixed_pauses_are_classified(recorded, logged)


@pytest.mark.only(where=lambda runtime: runtime.collector in ("g1", "cms"))
def test_metaspace_allocation_during_marking_is_not_pause(launch_jvm, runtime):
    """The JVM posts GC events for each metaspace allocation that reaches the threshold, even without a collection."""
    threshold_flags = ["-XX:MetaspaceSize=8m", "-XX:MinMetaspaceFreeRatio=0", "-XX:MaxMetaspaceExpansion=512k"]
    flags = ["-Xmx128m", "-Xms128m", *threshold_flags, *get_gc_log_flags(runtime.jdk)]
    jvm = launch_jvm("agent.LiveSetScenarios", "metaspace", runtime=runtime, flags=flags)
    jvm.expect("READY")
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.shut_down() == 0
    logged, recorded = read_reportable_pauses(jvm), read_events(jvm.output_directory, "gc_pause")
    assert 0 <= len(logged) - len(recorded) <= 4
    assert_same_kinds(recorded, logged[: len(recorded)])
    if runtime.collector == "g1":
        assert any("Metadata GC Threshold" in pause.line for pause in logged)


@pytest.mark.only(where=lambda runtime: runtime.collector == "cms")
def test_interrupted_cms_sweep_does_not_reset_live_set(launch_jvm, runtime):
    early_cycle_flags = [
        "-XX:CMSInitiatingOccupancyFraction=40",
        "-XX:+UseCMSInitiatingOccupancyOnly",
        "-XX:-CMSPrecleaningEnabled",
    ]
    jvm = launch_jvm(
        "agent.InterruptedCmsSweep", runtime=runtime, flags=["-Xmx96m", "-Xms96m", "-Xmn8m", *early_cycle_flags]
    )
    collections = int(jvm.expect(r"COLLECTIONS (\d+)")[1])
    jvm.scrape_until(lambda m: m.get_value("jvm_gc_collection_seconds_count", gc="ConcurrentMarkSweep") >= collections)
    assert jvm.shut_down() == 0
    assert all(sum_heap_bytes(cycle, "after_bytes") > 0 for cycle in read_events(jvm.output_directory, "gc_cycle"))
    assert int(read_events(jvm.output_directory, "sample")[-1]["live_set_bytes"]) > 23 << 20


def test_events_prints_pause_in_gc_log_format(launch_jvm):
    jvm = launch_jvm("agent.GcWorkload", 0)
    jvm.send_line()
    jvm.expect("DONE")
    line = next(line for line in run_cli("events", jvm.pid).stdout.splitlines() if "[gc]" in line)
    assert "s][gc] Pause full (System.gc()) " in line
    assert "ms by G1 Old Generation, cpu " in line
    assert ", G1 Old Gen " in line
