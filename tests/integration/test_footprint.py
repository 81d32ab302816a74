"""The agent's memory is bounded under class churn, and its safepoints are bounded with many threads."""

import json
import re

import pytest

from harness.cli import run_cli_json
from harness.jdk_tools import run_tool
from harness.runtime_filters import is_representative

FLAGS = ["-XX:TieredStopAtLevel=1", "-Xmx64m"]
SCRIPT_LOADER = "agent.ClassChurn$ScriptLoader"
# Exceeds StackSampler::kMaxUnloadedClasses.
WARM_UP_CLASS_COUNT = 10_500


def start_scenarios(launch_jvm, flags=(), **settings):
    jvm = launch_jvm("agent.FootprintScenarios", flags=[*FLAGS, *flags], **settings)
    jvm.expect("READY")
    return jvm


def run_command(jvm, command, count):
    jvm.send_line(f"{command} {count}")
    jvm.expect("READY")


def start_after_class_churn(launch_jvm, flags=(), **settings):
    jvm = start_scenarios(launch_jvm, flags, **settings)
    run_command(jvm, "churn-classes", WARM_UP_CLASS_COUNT)
    jvm.scrape_until(lambda metrics: metrics.get_sum("jvmwatch_classes_loaded", loader=SCRIPT_LOADER) < 100)
    # A report sweeps the samples, which prepares the backtrace reader.
    run_cli_json("report", jvm.pid)
    return jvm


def count_internal_allocations(jvm):
    """Each loader with a jmethodID has one allocation in Native Memory Tracking's Internal category."""
    summary = run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "VM.native_memory", "summary")
    return int(re.search(r"Internal \(.*\n.*#(\d+)", summary)[1])


@pytest.mark.only(where=lambda runtime: 11 <= runtime.jdk.version <= 25)
def test_class_churn_leaks_no_method_ids_and_heap_leak_keeps_its_stack(launch_jvm, jdk):
    jvm = start_after_class_churn(launch_jvm, ["-XX:NativeMemoryTracking=summary"], runtime=jdk, options="sample=64k")

    def measure_growth():
        initial_count = count_internal_allocations(jvm)
        run_command(jvm, "churn-classes", 5000)
        return count_internal_allocations(jvm) - initial_count

    # The agent may create a bounded number of IDs before it stops. A leak adds over 1,000 in every round.
    assert any(measure_growth() < 300 for _ in range(3))
    jvm.send_line("leak-arrays 1000000")
    assert jvm.wait() == 1
    stack = run_cli_json("report", jvm.output_directory)["suspects"][0]["allocation_stacks"][0]["frames"]
    assert [(frame["class_name"], frame["method"], frame["file"]) for frame in stack[:2]] == [
        ("agent.ClassChurn$Script", "apply", "ClassChurn.java"),
        ("agent.FootprintScenarios", "leakArrays", "FootprintScenarios.java"),
    ]
    assert stack[0]["line"] > 0


@pytest.mark.only(where=is_representative)
def test_loader_leak_after_class_churn_keeps_its_defining_stack(launch_jvm, jdk):
    flags = ["-XX:MaxMetaspaceSize=24m", "-XX:+ExitOnOutOfMemoryError", "-Xmx256m"]
    jvm = start_after_class_churn(launch_jvm, flags, runtime=jdk)
    jvm.send_line("leak-loaders 1000000")
    assert jvm.wait() == 3
    assert "leakLoaders" in json.dumps(run_cli_json("report", jvm.output_directory)["suspects"][0]["allocation_stacks"])


def test_thread_counts_are_exact_when_stacks_are_sampled(launch_jvm, jdk):
    jvm = start_scenarios(launch_jvm, runtime=jdk)
    run_command(jvm, "park-threads", 1201)
    groups = run_cli_json("report", jvm.pid)["threads"]
    assert sum(int(group["threads"]) for group in groups if group["name"].startswith("worker-")) == 1201
    assert "parkForever" in json.dumps(groups[0]["frames"])
    assert "main" in [group["name"] for group in groups]


def test_deadlock_count_is_omitted_while_its_search_would_be_quadratic(launch_jvm):
    jvm = start_scenarios(launch_jvm)
    jvm.scrape_until(lambda metrics: metrics.get_values("jvm_threads_deadlocked") == [0])
    jvm.send_line("block-threads 1100")
    jvm.expect("BLOCKED")
    jvm.scrape_until(lambda metrics: metrics.get_values("jvm_threads_deadlocked") == [])
