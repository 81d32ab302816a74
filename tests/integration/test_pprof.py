"""Allocation profiles, read by `go tool pprof`."""

import urllib.error

import pytest

from harness.pprof import read_megabytes_by_function
from harness.process import run_command, wait_until


def test_pprof_reads_allocation_and_heap_profiles(launch_jvm):
    jvm = launch_jvm("agent.GcWorkload", 600, flags=["-Xmx128m"], options="pprof=on,sample=128k")
    jvm.expect("READY")
    jvm.scrape_until(lambda m: m.get_sum("jvmwatch_allocation_sampling_available"))
    jvm.send_line()
    jvm.expect("DONE")
    allocated = read_megabytes_by_function(jvm, "/debug/pprof/allocs")
    assert allocated["agent.GcWorkload.main"] == pytest.approx(600, rel=0.2)
    assert allocated["byte[]"] == pytest.approx(600, rel=0.2)
    jvm.scrape_until(
        lambda _: 12 < read_megabytes_by_function(jvm, "/debug/pprof/heap").get("agent.GcWorkload.main", 0) < 40
    )


def test_profiles_are_disabled_by_default(launch_jvm):
    with pytest.raises(urllib.error.HTTPError, match="404"):
        launch_jvm("common.Idle").http_get("/debug/pprof/heap")


def test_seconds_limits_profile_to_its_interval(launch_jvm):
    jvm = launch_jvm("agent.GcWorkload", 100, flags=["-Xmx128m"], options="pprof=on,sample=128k")
    jvm.expect("READY")
    jvm.send_line()
    jvm.expect("DONE")
    assert read_megabytes_by_function(jvm, "/debug/pprof/allocs")["agent.GcWorkload.main"] > 50
    assert read_megabytes_by_function(jvm, "/debug/pprof/allocs?seconds=1").get("agent.GcWorkload.main", 0) < 5

    busy_jvm = launch_jvm("ops.SteadyWorkload", "churn", flags=["-Xmx96m"], options="pprof=on")
    wait_until(lambda: "SteadyWorkload" in str(read_megabytes_by_function(busy_jvm, "/debug/pprof/allocs?seconds=1")))
    assert "\nDuration: " in run_command("go", "tool", "pprof", "-raw", busy_jvm.directory / "profile.pb.gz")
    for value in ("0", "-1", "1.5", "601", "x"):
        with pytest.raises(urllib.error.HTTPError, match="400"):
            jvm.http_get(f"/debug/pprof/heap?seconds={value}")
