"""A snapshot that nobody requested is taken only if it is safe, and a requested one never kills the JVM."""

import json
import re
from pathlib import Path

import pytest

from harness.cgroups import write_fake_cgroup
from harness.cli import run_cli, run_cli_json
from harness.namespaces import AS_PID_1, require_pid_namespace
from harness.paths import TEST_APPS
from harness.snapshots import (
    EXPECTED_HOLDER,
    SCENARIOS_CLASS,
    get_holder,
    get_skip_reason,
    report_caught_error,
    run_scenario_command,
)

MIB = 2**20
FILTER_LIBRARY = TEST_APPS / "libseccomp_filter.so"

AS_SHELL_CHILD = ["sh", "-c", '"$@"; exit $?', "sh"]


def with_filter(fork_action):
    """Returns a launcher that installs a seccomp filter, and then replaces itself with its arguments."""
    return ["env", f"LD_PRELOAD={FILTER_LIBRARY}", f"SECCOMP_FORK_ACTION={fork_action}", "env"]


@pytest.fixture
def start_jvm(launch_jvm):
    def start(retained_mib=8, thread_count=0, stack_depth=0, flags=("-Xmx48m",), **settings):
        if "unshare" in settings.get("wrapper", []):
            require_pid_namespace()
        jvm = launch_jvm(SCENARIOS_CLASS, retained_mib, thread_count, stack_depth, flags=flags, **settings)
        jvm.expect("READY")
        return jvm

    return start


@pytest.mark.parametrize("fork_action", ["errno", "trap", "kill"])
def test_launcher_filter_prevents_every_fork(start_jvm, fork_action):
    jvm = start_jvm(wrapper=with_filter(fork_action))
    assert re.search("seccomp filter.*snapshot=on", get_skip_reason(report_caught_error(jvm)))
    assert "seccomp filter" in get_skip_reason(run_cli_json("report", jvm.pid))
    result = run_cli("heap", jvm.pid)
    assert "heap dump instead" in result.stderr and EXPECTED_HOLDER in result.stdout
    assert jvm.shut_down() == 0


@pytest.mark.parametrize(
    "wrapper",
    [
        pytest.param([*with_filter("allow"), *AS_SHELL_CHILD], id="shell-child"),
        pytest.param([*AS_PID_1, *with_filter("allow")], id="pid-1"),
        pytest.param([*AS_PID_1, *with_filter("allow"), *AS_SHELL_CHILD], id="child-of-pid-1"),
    ],
)
def test_runtime_filter_allows_snapshot(start_jvm, wrapper):
    assert get_holder(report_caught_error(start_jvm(wrapper=wrapper))) == EXPECTED_HOLDER


@pytest.mark.parametrize("parent", [pytest.param([], id="pid-1"), pytest.param(AS_SHELL_CHILD, id="shell-child")])
def test_launcher_filter_on_top_of_runtime_filter_is_no_proof(start_jvm, parent):
    jvm = start_jvm(wrapper=[*AS_PID_1, *with_filter("allow"), *parent, *with_filter("kill")])
    assert "seccomp filter" in get_skip_reason(report_caught_error(jvm))


def test_application_filter_on_one_thread_is_no_proof(start_jvm):
    jvm = start_jvm(wrapper=AS_PID_1, env={"SECCOMP_FORK_ACTION": "kill"})
    run_scenario_command(jvm, f"load {FILTER_LIBRARY}")
    assert "seccomp filter" in get_skip_reason(report_caught_error(jvm))


@pytest.mark.parametrize(
    ("launcher", "options", "source"),
    [
        pytest.param([], "", "SNAPSHOT", id="runtime-filter"),
        pytest.param(with_filter("kill"), "", "DUMP", id="launcher-filter"),
        pytest.param(with_filter("kill"), "on_oom=exit", "SNAPSHOT", id="launcher-filter-in-place"),
    ],
)
def test_exhaustion_as_pid_1_has_holder(start_jvm, launcher, options, source):
    jvm = start_jvm(wrapper=[*AS_PID_1, *with_filter("allow"), *launcher], options=options)
    jvm.send_line("exhaust")
    assert jvm.wait() > 0
    report = run_cli_json("report", jvm.output_directory)
    assert get_holder(report) == EXPECTED_HOLDER
    assert report["heap"]["source"] == f"HEAP_SOURCE_LIVE_{source}"


def test_mode_on_forks_under_unknown_filter(start_jvm):
    jvm = start_jvm(wrapper=with_filter("allow"), options="snapshot=on")
    assert get_holder(report_caught_error(jvm)) == EXPECTED_HOLDER
    assert run_cli_json("heap", jvm.pid)["source"] == "HEAP_SOURCE_LIVE_SNAPSHOT"
    jvm = start_jvm(wrapper=with_filter("errno"), options="snapshot=on")
    assert "cannot fork: Operation not permitted" in get_skip_reason(report_caught_error(jvm))


def test_mode_off_allows_only_requested_snapshot(start_jvm):
    jvm = start_jvm(options="snapshot=off")
    assert "snapshot=off" in get_skip_reason(report_caught_error(jvm))
    result = run_cli("heap", jvm.pid)
    assert EXPECTED_HOLDER in result.stdout and result.stderr == ""


def test_thread_pool_of_usual_size_allows_snapshot(start_jvm, jdk):
    jvm = start_jvm(thread_count=200, stack_depth=20, runtime=jdk, flags=["-Xmx48m", "-Xcheck:jni"])
    assert get_holder(report_caught_error(jvm)) == EXPECTED_HOLDER
    assert "WARNING" not in jvm.stdout.text.partition("READY")[2]


def test_many_threads_prevent_automatic_snapshot_and_announce_requested_one(start_jvm):
    jvm = start_jvm(thread_count=3000, stack_depth=45)
    assert re.search(r"would pause .*\(3,0\d\d threads", get_skip_reason(report_caught_error(jvm)))
    result = run_cli("report", jvm.pid, "--json")
    assert f"expected to pause process {jvm.pid} for about" in result.stderr
    assert get_holder(json.loads(result.stdout)) == EXPECTED_HOLDER


def test_transparent_huge_pages_prevent_automatic_snapshot(start_jvm):
    jvm = start_jvm(flags=["-Xms160m", "-Xmx160m", "-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages"])
    if int(re.findall(r"AnonHugePages: +(\d+)", Path(f"/proc/{jvm.pid}/smaps_rollup").read_text())[0]) < 100 * 1024:
        pytest.skip("the kernel gave the heap no transparent huge pages")
    assert "transparent huge pages" in get_skip_reason(report_caught_error(jvm))
    assert EXPECTED_HOLDER in run_cli("heap", jvm.pid).stdout


@pytest.mark.parametrize(
    ("limit_name", "oom_group", "available_mib", "expected_reason"),
    [
        ("memory.max", 0, 60, "60 MiB available (memory.max)"),
        ("memory.high", 0, 60, "60 MiB available (memory.high)"),
        ("memory.max", 1, 200, "that an OOM kill ends as a whole"),
    ],
)
def test_low_memory_prevents_automatic_snapshot(
    start_jvm, tmp_path, limit_name, oom_group, available_mib, expected_reason
):
    files = {limit_name: 4096 * MIB, "memory.current": (4096 - available_mib) * MIB, "memory.oom.group": oom_group}
    flags = ["-Xms160m", "-Xmx160m", "-XX:+AlwaysPreTouch"]
    jvm = start_jvm(flags=flags, env=write_fake_cgroup(tmp_path / "system", files))
    assert expected_reason in get_skip_reason(report_caught_error(jvm))


def test_strict_overcommit_prevents_automatic_snapshot(start_jvm, tmp_path):
    environment = write_fake_cgroup(tmp_path / "system", {})
    (tmp_path / "system/proc/sys/vm").mkdir(parents=True)
    (tmp_path / "system/proc/sys/vm/overcommit_memory").write_text("2\n")
    (tmp_path / "system/proc/meminfo").write_text("CommitLimit: 1048576 kB\nCommitted_AS: 1024000 kB\n")
    reason = get_skip_reason(report_caught_error(start_jvm(env=environment)))
    assert re.search("vm.overcommit_memory=2.* 24 MiB available", reason)
