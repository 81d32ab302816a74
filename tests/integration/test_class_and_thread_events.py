"""Class load and unload events, thread start and end events, deadlocks and resource exhaustion."""

from collections import Counter

import pytest

from harness.cli import read_events, run_cli, run_cli_json

LOADER = "agent.Lifecycle$DisposableLoader"
PAYLOAD = "agent.Lifecycle$Payload"
SPECIAL_CHARACTERS = 'a"b\\c\n<script>\x1b[2J\0\U0001f600'


def test_class_and_thread_events_are_recorded_once(launch_jvm, jdk):
    jvm = launch_jvm("agent.Lifecycle", 200, runtime=jdk, flags=["-Xcheck:jni"])
    jvm.expect("READY")
    jvm.send_line()
    jvm.expect("LOADED")
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvmwatch_threads", pool="pool-N-worker-N") == 3)
    assert metrics.get_value("jvmwatch_classes_loaded", loader=LOADER) == 200
    jvm.scrape_until(
        lambda m: abs(m.get_sum("jvmwatch_classes_loaded") - m.get_value("jvm_classes_currently_loaded")) <= 5
    )
    jvm.send_line()
    jvm.expect("UNLOADED")
    jvm.scrape_until(lambda m: m.get_sum("jvmwatch_classes_loaded", loader=LOADER) == 0)
    jvm.scrape_until(
        lambda m: any(pool.startswith('a"b\\c\n<script>') for pool in m.sum_by_label("jvmwatch_threads", "pool"))
    )
    assert jvm.shut_down() == 0
    assert jvm.stdout_lines == ["READY", "LOADED", "UNLOADED"]
    assert jvm.agent_log_lines == []

    loads = Counter((load["name"], load["loader"]) for load in read_events(jvm.output_directory, "class_load"))
    assert loads.pop((PAYLOAD, LOADER)) == 200
    assert loads[("java.lang.String", "bootstrap")] == 1
    assert set(loads.values()) == {1}
    assert read_events(jvm.output_directory, "class_unload").count({"name": PAYLOAD, "loader": LOADER}) == 200

    started = Counter(thread.get("name") for thread in read_events(jvm.output_directory, "thread_start"))
    ended = Counter(thread.get("name") for thread in read_events(jvm.output_directory, "thread_end"))
    assert all(started[f"short-lived-{i}"] == ended[f"short-lived-{i}"] == 1 for i in range(200))
    assert started["main"] == started["Finalizer"] == 1
    assert any(name.startswith(SPECIAL_CHARACTERS) for name in started)
    text = run_cli("events", jvm.output_directory).stdout
    assert "\x1b" not in text
    assert all(line.startswith("[") for line in text.splitlines())


def test_class_name_with_special_characters_is_escaped(launch_jvm, jdk):
    name = SPECIAL_CHARACTERS.replace("[", "")
    jvm = launch_jvm("agent.UnusualClassName", runtime=jdk, flags=["-Xmx64m", "-Xcheck:jni"])
    jvm.expect("READY")
    [loaded] = (
        load["name"] for load in read_events(jvm.pid, "class_load") if load["loader"] == "agent.UnusualClassName"
    )
    assert loaded.rstrip("\ufffd") == name
    for mode_options in ([], ["--dump"]):
        assert run_cli_json("heap", jvm.pid, *mode_options)["classes"][0]["name"] == f"{loaded}[]"
    for command in ("heap", "report", "events"):
        text = run_cli(command, jvm.pid).stdout
        assert r"\u000a<script>\u001b2J\u0000" in text
        assert "\x1b" not in text
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == []


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 21)
def test_class_load_on_virtual_thread_is_recorded(launch_jvm, jdk):
    jvm = launch_jvm("agent.VirtualThreads", 10_000, runtime=jdk)
    jvm.expect("DONE")
    jvm.scrape_until(
        lambda _: (
            "agent.VirtualThreads$LoadedOnVirtualThread"
            in {load["name"] for load in read_events(jvm.pid, "class_load")}
        )
    )
    assert len(read_events(jvm.pid, "thread_start")) < 100


def test_deadlock_metrics_count_deadlocked_threads(launch_jvm, jdk):
    jvm = launch_jvm("agent.FaultScenarios", "deadlock", runtime=jdk, options=None)
    jvm.expect("READY")
    # Deadlock detection runs once a minute, so attach only after the deadlock is complete.
    run_cli("attach", jvm.pid, jvm.agent_options)
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvm_threads_deadlocked") == 4)
    assert metrics.get_value("jvm_threads_deadlocked_monitor") == 2
    assert metrics.get_value("jvm_threads_state", state="BLOCKED") == 2


def test_resource_exhaustion_records_event_and_increments_counter(launch_jvm, jdk):
    jvm = launch_jvm("agent.FaultScenarios", "huge-array", runtime=jdk)
    jvm.expect("READY")
    assert jvm.scrape().get_value("jvmwatch_resource_exhausted_total", resource="array_size") == 1
    assert read_events(jvm.pid, "resource_exhausted") == [
        {"resource": "RESOURCE_ARRAY_SIZE", "description": "Requested array size exceeds VM limit", "thread": "main"}
    ]
