"""Snapshots under the limits of a real kernel. scripts/test-cgroup runs these in a guest, which they reconfigure."""

import contextlib
import re
from pathlib import Path

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdks import Runtime, get_jdk
from harness.jvm import Jvm
from harness.snapshots import (
    EXPECTED_HOLDER,
    SCENARIOS_CLASS,
    get_holder,
    get_skip_reason,
    report_caught_error,
    run_scenario_command,
)

pytestmark = pytest.mark.skipif(
    "jvmwatch_guest=1" not in Path("/proc/cmdline").read_text(), reason="changes cgroups and sysctls: guest only"
)

MIB = 2**20
HEAP_FLAGS = ["-Xmx320m", "-Xms320m", "-Xmn16m"]
RETAINED_MIB = 128


class Cgroup:
    """A cgroup that an OOM kill ends as a whole, like a Kubernetes container."""

    def __init__(self, name):
        self.directory = Path("/sys/fs/cgroup", name)
        self.directory.mkdir()
        (self.directory / "memory.oom.group").write_text("1")
        self.wrapper = ["sh", "-c", f'echo $$ >{self.directory}/cgroup.procs && exec "$@"', "sh"]

    def read_counter(self, file_name, key):
        return int(re.findall(rf"^{key} (\d+)", (self.directory / file_name).read_text(), re.MULTILINE)[0])

    def set_headroom(self, limit_name, mib):
        """Sets the limit to `mib` above the memory that cannot be reclaimed."""
        cache_bytes = sum(self.read_counter("memory.stat", key) for key in ("active_file", "inactive_file"))
        used_bytes = int((self.directory / "memory.current").read_text()) - cache_bytes
        (self.directory / limit_name).write_text(str(used_bytes + mib * MIB))


@pytest.fixture
def cgroup(tmp_path):
    group = Cgroup(tmp_path.name)
    yield group
    assert group.read_counter("memory.events", "oom") == 0


@pytest.fixture
def start_jvm(tmp_path, cgroup):
    def start(retained_mib=RETAINED_MIB, thread_count=0, stack_depth=0, flags=HEAP_FLAGS, options=""):
        jvm = Jvm(
            tmp_path,
            SCENARIOS_CLASS,
            retained_mib,
            thread_count,
            stack_depth,
            runtime=Runtime(get_jdk(), "serial"),
            flags=["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", *flags],
            options=options,
            wrapper=cgroup.wrapper,
        )
        stack.enter_context(jvm).expect("READY")
        return jvm

    with contextlib.ExitStack() as stack:
        yield start


@contextlib.contextmanager
def override_sysctl(name, value):
    path = Path("/proc/sys/vm", name)
    previous = path.read_text()
    path.write_text(str(value))
    try:
        yield
    finally:
        path.write_text(previous)


def test_snapshots_of_writing_application_never_reach_limit(start_jvm, cgroup):
    jvm = start_jvm()
    run_scenario_command(jvm, "write")

    # A third of the pages could be copied, but the application writes all of them.
    cgroup.set_headroom("memory.max", 135)
    assert "that an OOM kill ends as a whole" in get_skip_reason(report_caught_error(jvm))
    analysis = run_cli_json("heap", jvm.pid)
    assert analysis["suspects"][0]["holder"] == EXPECTED_HOLDER
    assert any("application was paused" in note for note in analysis["notes"])

    cgroup.set_headroom("memory.max", 30)
    assert "a heap snapshot needs" in run_cli("heap", jvm.pid, expected_status=1).stderr
    assert "a heap dump needs" in run_cli("heap", jvm.pid, "--dump", expected_status=1).stderr

    cgroup.set_headroom("memory.max", 260)
    analysis = run_cli_json("heap", jvm.pid)
    assert not any("application was paused" in note for note in analysis.get("notes", []))
    assert jvm.shut_down() == 0


def test_caught_error_has_holder_if_every_page_can_be_copied(start_jvm, cgroup):
    jvm = start_jvm()
    run_scenario_command(jvm, "write")
    cgroup.set_headroom("memory.max", 260)
    assert get_holder(report_caught_error(jvm)) == EXPECTED_HOLDER


def test_exit_has_holder_near_limit(start_jvm, cgroup):
    jvm = start_jvm(40, flags=["-Xmx64m", "-Xms64m", "-XX:+AlwaysPreTouch"], options="on_oom=exit")
    cgroup.set_headroom("memory.max", 60)
    jvm.send_line("exhaust")
    assert jvm.wait() > 0
    assert get_holder(run_cli_json("report", jvm.output_directory)) == EXPECTED_HOLDER


def test_request_is_refused_if_stack_walk_would_exceed_limit(start_jvm, cgroup):
    jvm = start_jvm(1, thread_count=50, stack_depth=900)
    cgroup.set_headroom("memory.max", 100)
    assert "a heap snapshot needs" in run_cli("heap", jvm.pid, expected_status=1).stderr
    assert jvm.shut_down() == 0


def test_memory_high_is_not_exceeded(start_jvm, cgroup):
    jvm = start_jvm()
    run_scenario_command(jvm, "write")
    cgroup.set_headroom("memory.high", 70)
    assert "(memory.high)" in get_skip_reason(report_caught_error(jvm))
    assert EXPECTED_HOLDER in run_cli("heap", jvm.pid).stdout
    assert cgroup.read_counter("memory.events", "high") == 0


def test_hugetlb_heap_is_never_written_while_shared(start_jvm):
    with override_sysctl("nr_hugepages", 48):
        jvm = start_jvm(24, flags=["-Xmx64m", "-Xms64m", "-XX:+UseLargePages", "-XX:ReservedCodeCacheSize=16m"])
        run_scenario_command(jvm, "write")
        assert "hugetlb" in get_skip_reason(report_caught_error(jvm))
        assert EXPECTED_HOLDER in run_cli("heap", jvm.pid).stdout
        assert EXPECTED_HOLDER in run_cli("heap", jvm.pid, "--dump").stdout
        assert jvm.shut_down() == 0


def test_strict_overcommit_falls_back_to_dump(start_jvm):
    jvm = start_jvm(8)
    committed_kib = int(re.findall(r"Committed_AS: +(\d+)", Path("/proc/meminfo").read_text())[0])
    with override_sysctl("overcommit_kbytes", committed_kib + 300 * 1024), override_sysctl("overcommit_memory", 2):
        assert "vm.overcommit_memory=2" in get_skip_reason(report_caught_error(jvm))
        result = run_cli("heap", jvm.pid)
    assert "heap dump instead" in result.stderr and EXPECTED_HOLDER in result.stdout
    assert jvm.shut_down() == 0
