"""The threads, frames and collection kinds of holders, in live snapshots and in dumps."""

import gzip

import pytest

from harness.cli import run_cli_json
from harness.jdks import Runtime

MIB = 1 << 20
FLAGS = ["-Xmx128m", "-XX:G1HeapRegionSize=1m", "-XX:TieredStopAtLevel=1"]


def find_holders(analysis, class_name):
    """Returns the holders that retain mostly instances of the nested class `class_name` of ThreadScenarios."""
    holders = analysis["suspects"] + analysis["other_holders"]
    return [holder for holder in holders if holder["class_name"] == f"heap.ThreadScenarios${class_name}"]


def get_root_method(holder):
    return holder["frames"][holder.get("root_frame_index", 0)]["method"]


def assert_thread_holders(analysis, has_virtual_stacks):
    (requests,) = find_holders(analysis, "Vector")
    assert (requests["threads"], requests["instances"], get_root_method(requests)) == ("12", "2400", "handleRequest")
    assert requests["holder"].startswith("local variable in heap.ThreadScenarios.handleRequest")
    origins = {frame["class_name"]: frame["origin"] for frame in requests["frames"]}
    assert origins["heap.ThreadScenarios"] == "CLASS_ORIGIN_APPLICATION"
    assert origins["java.lang.Thread"] == "CLASS_ORIGIN_JDK"

    (history,) = find_holders(analysis, "History")
    assert (history["threads"], history["unbounded"]) == ("5", True)
    assert history["holder"].endswith("java.lang.Thread.threadLocals") and "frames" not in history

    if has_virtual_stacks:
        (virtual,) = find_holders(analysis, "VirtualVector")
        assert (virtual["threads"], get_root_method(virtual)) == ("10", "handleVirtualRequest")


def assert_collection_holders(analysis):
    inbox, recent = find_holders(analysis, "Message")
    assert (inbox["holder"], inbox["queue"], inbox["unbounded"]) == ("static heap.ThreadScenarios.inbox", True, True)
    assert recent["holder"] == "static heap.ThreadScenarios.recentQueue"
    assert not {"queue", "unbounded", "threads"} & recent.keys()

    (visits,) = find_holders(analysis, "Visit")
    assert visits["path"][0]["name"] == "heap.ThreadScenarios.main"
    assert visits["holder"].endswith("heap.ThreadScenarios$Server.visits")

    (pages,) = [holder for holder in analysis["suspects"] if holder["holder"].endswith(".pages")]
    assert int(pages["region_padding_bytes"]) == pytest.approx(4 * MIB, abs=128)
    assert int(analysis["region_padding"]["region_bytes"]) == MIB
    assert int(analysis["region_padding"]["padding_bytes"]) >= int(pages["region_padding_bytes"])


def test_holders_have_threads_frames_and_collection_kinds(launch_jvm, jdk):
    jvm = launch_jvm("heap.ThreadScenarios", runtime=Runtime(jdk, "g1"), flags=FLAGS)
    jvm.expect("READY")
    live = run_cli_json("heap", jvm.pid)
    assert_thread_holders(live, jdk.version >= 21)
    assert_collection_holders(live)

    # A dump has no interfaces, so only a live snapshot can tell that the registered session is an open resource.
    (entities,) = find_holders(live, "Entity")
    assert (entities["threads"], get_root_method(entities)) == ("1", "exportEntities")
    assert int(entities["retained_objects"]) > 4 * 3000

    dumped = run_cli_json("heap", jvm.pid, "--dump")
    assert_thread_holders(dumped, jdk.version >= 22)
    assert_collection_holders(dumped)


def assert_deep_stack(frames):
    application_methods = [frame["method"] for frame in frames if frame["origin"] == "CLASS_ORIGIN_APPLICATION"]
    assert application_methods == ["allocateDeeply", "main"]
    assert len(frames) <= 64 and sum(1 + frame.get("omitted_callers", 0) for frame in frames) > 200


def test_fatal_report_keeps_application_frames_of_deep_stacks(launch_jvm, jdk):
    jvm = launch_jvm("heap.ThreadScenarios", runtime=Runtime(jdk, "g1"), flags=[*FLAGS, "-XX:+ExitOnOutOfMemoryError"])
    jvm.expect("READY")
    jvm.send_line("fail")
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert_deep_stack(report["failure"]["frames"])


def test_sampled_stack_keeps_application_frame_below_200_others(launch_jvm):
    jvm = launch_jvm("heap.ThreadScenarios", options="sample=64k,pprof=on", flags=FLAGS)
    jvm.expect("READY")
    assert b"allocateDeeply" in gzip.decompress(jvm.http_get("/debug/pprof/allocs"))
