"""The agent does not change how the application starts, runs or exits."""

import re
import socket
import subprocess
from pathlib import Path

import pytest

from harness.cli import read_events, run_cli, run_cli_json
from harness.jdks import Jdk, Runtime, get_jdk
from harness.paths import AGENT, BUILD, CLASSES, ROOT, TEST_APPS
from harness.ports import find_free_port
from harness.process import run_command
from harness.snapshots import EXPECTED_HOLDER, SCENARIOS_CLASS


@pytest.fixture
def occupied_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("lisen=9000", "bad option 'lisen=9000': unknown option"),
        ("keep=lots", "'lots' is not a size"),
        ("listen={port}", "cannot listen on 127.0.0.1:{port}: Address already in use"),
        ("dir=/dev/null/below", "cannot create /dev/null/below: Not a directory"),
    ],
)
def test_invalid_option_logs_one_line_and_is_fatal_only_with_strict(launch_jvm, occupied_port, options, cause):
    options = options.format(port=occupied_port)
    jvm = launch_jvm("common.Idle", options=options)
    assert jvm.shut_down() == 0
    assert jvm.stdout.lines == ["READY"]
    [error_line] = jvm.agent_log_lines
    assert cause.format(port=occupied_port) in error_line

    strict = launch_jvm("common.Idle", options=options + ", Strict = ON")
    assert strict.shut_down() == 1
    assert "READY" not in strict.stdout.lines
    assert strict.agent_log_lines == [error_line]


def test_default_directory_is_rejected_if_writable_by_others(launch_jvm, tmp_path):
    jvm = launch_jvm("common.Idle", options="dir=auto", env={"TMPDIR": str(tmp_path)})
    assert jvm.shut_down() == 0
    [directory] = tmp_path.glob("jvmwatch-*")
    assert read_events(directory, "vm_exit")
    directory.chmod(0o777)
    jvm = launch_jvm("common.Idle", options="dir=auto", env={"TMPDIR": str(tmp_path)})
    assert jvm.shut_down() == 0
    assert "other users can write to" in jvm.agent_log_lines[0]
    assert len(list(directory.iterdir())) == 1


def test_options_documentation_matches_help_text(launch_jvm):
    jvm = launch_jvm("common.Idle", options="help")
    assert jvm.shut_down() == 0
    table = "\n".join(line for line in jvm.stderr.lines if line.startswith("|"))
    assert "`listen`" in table
    assert table in (ROOT / "docs/options.md").read_text()


def test_inherited_agent_does_not_affect_tools_or_children(launch_jvm, jdk, tmp_path):
    port = find_free_port()
    directory = tmp_path / "runs"
    env = {"JAVA_TOOL_OPTIONS": f"-agentpath:{AGENT}=listen={port},dir={directory}"}
    parent = launch_jvm("agent.HostScenarios", "children", jdk.home / "bin", runtime=jdk, options=None, env=env)
    parent.port = port

    def run_child(command):
        parent.expect("NEXT")
        parent.send_line(command)
        return int(parent.expect(r"status (\d+)")[1])

    assert [run_child(tool) for tool in ("java -version", "keytool -help", f"jcmd {parent.pid} VM.version")] == [
        0,
        0,
        0,
    ]
    assert parent.agent_log_lines == []
    [parent_run] = directory.iterdir()
    assert run_child(f"java -cp {CLASSES} common.Idle") == 0
    parent.scrape_until(lambda m: m.get_values("jvmwatch_threads", pool="main") == [1])
    assert parent.shut_down() == 0
    [error_line] = parent.agent_log_lines
    assert "Address already in use" in error_line
    assert len(list(directory.iterdir())) == 2
    assert "agent.HostScenarios" in {load["name"] for load in read_events(parent_run, "class_load")}

    invalid_env = {"JAVA_TOOL_OPTIONS": f"-agentpath:{AGENT}=lisen={port},strict=on"}
    tool = subprocess.run([jdk.get_tool("keytool"), "-help"], env=invalid_env, capture_output=True, text=True)
    assert (tool.returncode, tool.stderr.count("jvmwatch: ")) == (0, 1)


def test_logging_and_jmx_remain_configurable_in_main(launch_jvm, jdk):
    jvm = launch_jvm("agent.HostScenarios", "late-settings", runtime=jdk)
    jvm.scrape_until(lambda m: m.get_values("jvm_memory_pool_used_bytes", pool="Metaspace"))
    jvm.send_line()
    assert jvm.wait() == 0
    assert jvm.stdout.lines == ["READY", "CustomLogManager", "custom builder", "threads in main's group: 1"]


def test_collections_during_delayed_exit_do_not_hang_jvm(launch_jvm, jdk):
    env = {"LD_PRELOAD": str(TEST_APPS / "libblocking_disk.so")}
    wrapper = ["sh", "-c", 'touch block-writes; exec "$@"', "sh"]
    settings = {"runtime": jdk, "flags": ["-Xmx48m"], "env": env, "wrapper": wrapper}
    assert launch_jvm("agent.OomScenarios", "allocateAfterExit", 500, **settings).wait() == 7


def test_exit_status_is_preserved_during_oom_and_scrape(launch_jvm, jdk):
    # With G1, JDK 8 can hang in this scenario without any agent.
    runtime = Runtime(jdk, "parallel" if jdk.version == 8 else "g1")
    for _ in range(4):
        jvm = launch_jvm("agent.HostScenarios", "exit-during-oom", runtime=runtime, flags=["-Xmx32m"])
        jvm.expect("READY")
        with socket.create_connection(("127.0.0.1", jvm.port)) as client:
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 50)
            jvm.send_line()
            assert jvm.wait() == 7


def test_library_needs_only_libc_and_exports_only_entry_points():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run_command("readelf", "--dynamic", AGENT))
    assert "libc.so.6" in needed
    assert all(re.match(r"(libc|libm|libdl|libpthread|librt|ld-linux.*)\.so", name) for name in needed), needed
    exported = run_command("nm", "--dynamic", "--defined-only", "--just-symbols", AGENT).split()
    assert exported == ["Agent_OnAttach", "Agent_OnLoad", "Agent_OnUnload"]


def test_agent_runs_on_image_with_only_java_base(launch_jvm, tmp_path):
    jdk = get_jdk()
    run_command(jdk.get_tool("jlink"), "--add-modules", "java.base", "--output", tmp_path / "image")
    jvm = launch_jvm("agent.GcWorkload", 100, runtime=Jdk(jdk.version, tmp_path / "image"), flags=["-Xmx64m"])
    jvm.send_line()
    jvm.expect("DONE")
    metrics = jvm.scrape_until(lambda m: m.get_sum("jvm_memory_used_bytes", area="heap") > 10 << 20)
    assert metrics.get_sum("jvmwatch_gc_pause_seconds_count", kind="full") == 1
    assert metrics.get_value("jvmwatch_feature_disabled", feature="memory_pools") == 1
    assert jvm.shut_down() == 0
    assert jvm.agent_log_lines == ["jvmwatch: memory_pools is off: this runtime has no java.management module"]


def test_attach_loads_agent_and_second_attach_has_no_effect(launch_jvm, jdk):
    jvm = launch_jvm("agent.GcWorkload", 100, runtime=jdk, options=None, flags=["-Xmx64m", "-Xcheck:jni"])
    jvm.expect("READY")
    for _ in range(2):
        run_cli("attach", jvm.pid, jvm.agent_options)
    jvm.send_line()
    jvm.expect("DONE")
    assert jvm.scrape().get_sum("jvmwatch_gc_pause_seconds_count", kind="full") == 1
    assert jvm.shut_down() == 0
    assert jvm.stdout_lines == ["READY", "DONE"]
    assert jvm.stderr.text.count("jvmwatch: ") == len(list(jvm.output_directory.iterdir())) == 1
    assert [load["name"] for load in read_events(jvm.output_directory, "class_load")].count("agent.GcWorkload") == 1


def test_installed_cli_loads_installed_library(launch_jvm, tmp_path):
    run_command("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    command = tmp_path / "prefix/bin/jvmwatch"
    jvm = launch_jvm("common.Idle", options=None)
    jvm.expect("READY")
    run_command(command, "attach", str(jvm.pid), jvm.agent_options)
    assert str(tmp_path / "prefix/lib/libjvmwatch.so") in Path(f"/proc/{jvm.pid}/maps").read_text()
    jvm.scrape_until(lambda m: "jvm_threads_current" in m)
    assert "java.lang.String" in run_command(command, "heap", str(jvm.pid))


def test_unknown_jdk_keeps_features_that_pass_layout_checks(launch_jvm):
    flags = [f"-agentpath:{TEST_APPS}/libfuture_jdk.so", f"-agentpath:{AGENT}=listen=127.0.0.1:0,dir=output"]
    jvm = launch_jvm(SCENARIOS_CLASS, 8, 0, 0, options=None, flags=["-Xmx48m", *flags])
    jvm.expect("READY")
    jvm.expect("heap_pools is off: JDK 99 has unknown heap fields", jvm.stderr)
    jvm.scrape_until(lambda m: m.get_sum("jvm_classes_currently_loaded") > 0)
    assert run_cli_json("heap", jvm.pid)["suspects"][0]["holder"] == EXPECTED_HOLDER
