"""The live set in metrics and in `jvmwatch gc`, compared with the JVM's GC log."""

from itertools import pairwise

import pytest

from harness.cli import run_cli_json
from harness.gc_log import get_gc_log_flags, read_logged_pauses

MIB = 1 << 20


def launch_scenario(launch_jvm, runtime, scenario, heap_mib, *extra_flags):
    flags = [f"-Xmx{heap_mib}m", f"-Xms{heap_mib}m", "-Xmn8m", *extra_flags, *get_gc_log_flags(runtime.jdk)]
    jvm = launch_jvm("agent.LiveSetScenarios", scenario, runtime=runtime, flags=flags)
    jvm.expect("READY")
    return jvm


@pytest.mark.only(where=lambda runtime: not runtime.is_concurrent and runtime.jdk.version in (8, 25))
def test_live_set_follows_leak_without_old_collections(launch_jvm, runtime):
    jvm = launch_scenario(launch_jvm, runtime, "leak", 256)
    for retained_mib in (16, 32, 48):
        jvm.send_line()
        jvm.expect("GREW")
        live_bytes = jvm.scrape().get_value("jvmwatch_heap_live_set_bytes")
        assert retained_mib - 2 < live_bytes / MIB < 1.25 * retained_mib + 6
    assert jvm.shut_down() == 0
    logged = read_logged_pauses(jvm.directory)
    assert sum(pause.kind == "full" for pause in logged) == 1
    assert live_bytes == pytest.approx(logged[-1].after_bytes, abs=3 * MIB)
    live_set = run_cli_json("gc", jvm.output_directory)["live_set"]
    assert int(live_set["last_bytes"]) == pytest.approx(live_bytes, abs=MIB)


@pytest.mark.only(where=lambda runtime: runtime.collector in ("serial", "parallel") and runtime.jdk.version in (8, 25))
def test_live_set_excludes_promoted_garbage(launch_jvm, runtime):
    jvm = launch_scenario(launch_jvm, runtime, "promoted-garbage", 80)
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.shut_down() == 0
    logged = read_logged_pauses(jvm.directory)
    logged_live_bytes = max(pause.after_bytes for pause in logged if pause.kind == "full")
    timeline = run_cli_json("gc", jvm.output_directory)["timeline"]
    first_full_index = next(index for index, point in enumerate(timeline) if "full_pause_nanos" in point)
    points = [point for point in timeline[first_full_index + 1 :] if "live_set_bytes" in point]
    assert max(int(point["heap_low_bytes"]) for point in points) > 3 * logged_live_bytes
    # The peak of the garbage varies by one promotion, which is at most the young generation.
    assert all(16 * MIB < int(point["live_set_bytes"]) < logged_live_bytes + 8 * MIB for point in points)


@pytest.mark.only(where=lambda runtime: runtime.collector == "g1" and runtime.jdk.version in (8, 17, 25))
def test_g1_live_set_is_heap_after_reclamation(launch_jvm, runtime):
    jvm = launch_scenario(launch_jvm, runtime, "promoted-garbage", 256, "-XX:InitiatingHeapOccupancyPercent=20")
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.shut_down() == 0
    logged = read_logged_pauses(jvm.directory)
    live_set = run_cli_json("gc", jvm.output_directory)["live_set"]
    # JDK 8 sends no JVMTI event for G1's cleanup pause.
    logged = [pause for pause in logged if "[GC cleanup" not in pause.line]
    starts = [index for index, pause in enumerate(logged) if pause.kind == "full" or "remark" in pause.line.lower()]
    cycles = [[pause for pause in logged[start:end] if "->" in pause.line] for start, end in pairwise([*starts, None])]
    minima = [min(pause.after_bytes for pause in cycle) for cycle in cycles if cycle]
    # The log's size after a remark pause also includes eden.
    assert any(size - 8 * MIB <= int(live_set["measured_bytes"]) <= size + 2 * MIB for size in minima), minima
