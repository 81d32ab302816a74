"""The threads command on the dumps that real JVMs write."""

import gzip
import json
import os
import signal
import time

import pytest

from harness.browser import evaluate_script
from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.process import wait_until

STUCK_THREADS = {
    "stuck-future": "STUCK_REASON_WAITING",
    "stuck-owner": "STUCK_REASON_IO",
    "stuck-contender": "STUCK_REASON_LOCK",
}


def launch_idle_jvm(launch_jvm, main_class, *arguments, **settings):
    jvm = launch_jvm(main_class, *arguments, flags=["-Xint"], options=None, **settings)
    jvm.expect("READY")
    return jvm


def wait_for_next_second():
    """JDK 8 dates its dumps in whole seconds. The 0.1 s covers the coarse clock that it reads."""
    deadline = int(time.time()) + 1.1
    wait_until(lambda: time.time() > deadline)


def print_dump_on_stdout(jvm):
    os.kill(jvm.pid, signal.SIGQUIT)
    jvm.expect("^JNI global ref")
    wait_for_next_second()


def get_stuck_reasons(dump):
    return {
        thread["name"]: stuck.get("reason") for stuck in dump.get("stuck", []) for thread in stuck["group"]["threads"]
    }


def get_deadlock_names(dump):
    cycles = [[member["threads"][0]["name"] for member in cycle["members"]] for cycle in dump.get("deadlocks", [])]
    return sorted(map(sorted, cycles))


def test_dumps_show_stuck_threads_but_not_idle_ones(launch_jvm, jdk, tmp_path):
    jvm = launch_idle_jvm(launch_jvm, "cli.StuckScenarios", runtime=jdk)
    print_dump_on_stdout(jvm)
    print_dump_on_stdout(jvm)
    log, jstack = tmp_path / "application.log", tmp_path / "jstack.txt"
    log.write_text(jvm.stdout.text + "\n")
    jstack.write_text(run_tool(jdk, "jstack", jvm.pid))

    dump = run_cli_json("threads", jstack, log)
    assert dump == run_cli_json("threads", log, jstack)
    assert [source["path"] for source in dump["sources"]] == [str(log), str(log), str(jstack)]
    assert get_stuck_reasons(dump) == STUCK_THREADS
    assert {stuck.get("confirmed", False) for stuck in dump["stuck"]} == {jdk.version > 8}
    lock = next(lock for lock in dump["contended_locks"] if lock["waiters"] == ["stuck-contender"])
    assert lock["owner"]["threads"][0]["name"] == "stuck-owner"
    assert "stuck" not in run_cli_json("threads", jstack)


def test_log_formats_give_same_result_and_processes_stay_apart(launch_jvm, tmp_path):
    jvm, other_jvm = (launch_idle_jvm(launch_jvm, "cli.StuckScenarios") for _ in range(2))
    for dumped_jvm in (other_jvm, jvm, jvm):
        print_dump_on_stdout(dumped_jvm)
    lines = list(jvm.stdout.lines)
    stamp = "2027-01-07T10:00:00.123456789Z"
    formats = {
        "crlf": "{}\r\n".format,
        "cri": (stamp + " stdout F {}\n").format,
        "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": stamp}) + "\n",
        "compose": "app-1  | {}\ndb-1   | \tat a.B.c(B.java:1)\n".format,
        "wrapper": "INFO   | jvm 1    | 2027/01/07 10:00:00 | {}\n".format,
        "noise": '{}\n10:00:00 INFO "request" done\n'.format,
    }

    def analyze(*arguments, stdin=None):
        dump = json.loads(run_cli("threads", *arguments, "--json", stdin=stdin).stdout)
        return {**dump, "sources": [source["time"] for source in dump["sources"]]}

    expected = analyze("-", stdin="\n".join(lines))
    assert get_stuck_reasons(expected) == STUCK_THREADS
    for name, format_line in formats.items():
        (tmp_path / name).write_bytes(gzip.compress("".join(map(format_line, lines)).encode()))
        assert analyze(tmp_path / name) == expected, name

    mixed = analyze("-", stdin="\n".join([*other_jvm.stdout.lines, *lines]))
    assert mixed["stuck"] == expected["stuck"]
    assert [len(other["sources"]) for other in mixed["other_processes"]] == [1]

    text = run_cli("threads", tmp_path / "crlf", "--html", tmp_path / "threads.html").stdout
    assert "Stuck: 1 thread in the same blocking call, in all 2 dumps" in text
    names = evaluate_script(tmp_path / "threads.html", 'return findSection("Stuck threads").textContent;')
    assert all(name in names for name in STUCK_THREADS)


def test_deadlocks_in_file_match_live_jvm(launch_jvm, jdk, tmp_path):
    jvm = launch_idle_jvm(launch_jvm, "cli.DeadlockScenarios", runtime=jdk)
    jvm.send_line()
    jvm.expect("IDLE")
    expected = get_deadlock_names(run_cli_json("threads", jvm.pid))
    (tmp_path / "print").write_text(run_tool(jdk, "jcmd", jvm.pid, "Thread.print"))
    dump = run_cli_json("threads", tmp_path / "print")
    assert (dump["pid"], get_deadlock_names(dump)) == (jvm.pid, expected)
    if jdk.version >= 25:
        run_tool(jdk, "jcmd", jvm.pid, "Thread.dump_to_file", tmp_path / "text")
        dump = run_cli_json("threads", tmp_path / "text")
        # JDK 25 does not name the owner of a ReentrantLock.
        assert get_deadlock_names(dump) == expected or (get_deadlock_names(dump) == expected[:1] and dump["incomplete"])
        assert any("\n" in thread["name"] for group in dump["groups"] for thread in group["threads"])


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 21)
def test_dump_to_file_text_and_json_are_compared(launch_jvm, jdk, tmp_path):
    jvm = launch_idle_jvm(launch_jvm, "cli.StuckScenarios", runtime=jdk)
    text, json_file, commands = tmp_path / "dump.txt", tmp_path / "dump.json", tmp_path / "commands"
    commands.write_text(f"Thread.dump_to_file {text}\nThread.dump_to_file -format=json {json_file}\n")
    run_tool(jdk, "jcmd", jvm.pid, "-f", commands)
    dump = run_cli_json("threads", json_file, text)
    assert (dump["pid"], len(dump["sources"])) == (jvm.pid, 2)
    assert get_stuck_reasons(dump).keys() == STUCK_THREADS.keys()
    if jdk.version == 21:  # Its dump has no locks
        assert "No deadlock found" not in run_cli("threads", text).stdout

    minified = json.dumps(json.loads(json_file.read_text()))
    groups = json.loads(run_cli("threads", "-", "--json", stdin=minified).stdout)["groups"]
    assert groups == dump["groups"]
    assert "truncated" in run_cli("threads", "-", stdin=minified[:-200], expected_status=1).stderr


def test_virtual_option_groups_parked_threads(launch_jvm, jdk):
    has_virtual_threads = jdk.version >= 21
    jvm = launch_idle_jvm(
        launch_jvm, "cli.ParkedVirtualThreads" if has_virtual_threads else "common.Idle", 200, runtime=jdk
    )
    dump = run_cli_json("threads", jvm.pid, "--virtual")
    groups = [group for group in dump["groups"] if group["threads"][0].get("virtual_thread")]
    assert [len(group["threads"]) for group in groups] == ([200, 3] if has_virtual_threads else [])
    if has_virtual_threads:
        assert any(frame.startswith("cli.ParkedVirtualThreads.parkMany") for frame in groups[0]["frames"])
        assert "200 virtual threads" in run_cli("threads", jvm.pid, "--virtual").stdout
        assert "virtual threads" not in run_cli("threads", jvm.pid).stdout
    else:
        assert "no virtual threads" in dump["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "stdin is empty"),
        ("hello\n", "stdin has no thread dump"),
        ("[0.1s][info][gc] Using G1\n", "a GC log"),
        ('Full thread dump OpenJDK VM:\n"main" - Thread t@1\n', "no thread in the format of jstack"),
        ("x" * (2 << 20), "too long"),
    ],
    ids=["empty", "text", "gc_log", "other_format", "long_line"],
)
def test_other_input_reports_cause(text, message):
    assert message in run_cli("threads", "-", stdin=text, expected_status=1).stderr
