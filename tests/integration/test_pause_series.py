"""The common pause series exist at 0 before their first pause, so that increase() counts it."""

import pytest

from harness.prometheus import Prometheus, Target

PAUSE_COUNT = "jvmwatch_gc_pause_seconds_count"


@pytest.mark.only(where=lambda runtime: not runtime.is_concurrent)
def test_first_full_collections_of_full_heap_have_series(launch_jvm, runtime):
    jvm = launch_jvm("agent.CaughtError", "fill", runtime=runtime, flags=["-Xmx24m"], options="sample=off,snapshot=off")
    jvm.expect("READY")
    before = jvm.scrape()
    assert before.get_value(PAUSE_COUNT, kind="full", cause="System.gc()") == 0
    jvm.send_line()
    jvm.expect("DONE")
    after = jvm.scrape()
    increased_kinds = [
        dict(labels)["kind"]
        for (name, labels), value in before.series.items()
        if name == PAUSE_COUNT and after.series.get((name, labels), 0) > value
    ]
    assert "young" in increased_kinds and increased_kinds.count("full") >= 2, after.sum_by_label(PAUSE_COUNT, "cause")


def test_empty_series_is_native_histogram(launch_jvm, tmp_path):
    jvm = launch_jvm("common.Idle")
    with Prometheus(tmp_path / "data", [Target(jvm.port)], flags=["--enable-feature=native-histograms"]) as server:
        counts = server.wait_for_data('histogram_count(jvmwatch_gc_pause_seconds{cause="System.gc()"})')
    assert list(counts.values()) == [0]
