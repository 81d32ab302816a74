"""The report command on the crash logs that real JVMs write."""

import gzip
import json
import re
import resource
from pathlib import Path

from harness.cli import get_diagnosis, run_cli, run_cli_json
from harness.jdks import Runtime, get_jdk

SECRET = "hunter2"


def launch_crashing_jvm(launch_jvm, jdk, flags, limits=()):
    return launch_jvm(
        "cli.CrashScenarios",
        SECRET,
        runtime=Runtime(jdk, "serial"),
        flags=["-Xint", f"-Dpassword={SECRET}", *flags],
        env={"JAVA_TOOL_OPTIONS": f"-Dtoken={SECRET}", "MALLOC_ARENA_MAX": "1"},
        wrapper=["prlimit", "--core=0", *limits],
        options=None,
        may_crash=True,
    )


def wait_for_crash_log(jvm):
    assert jvm.wait() != 0
    log = jvm.directory / f"hs_err_pid{jvm.pid}.log"
    assert SECRET in log.read_text(errors="replace")
    assert SECRET not in run_cli("report", log, "--json").stdout
    return log


def crash_with_command(launch_jvm, jdk, command, flags=()):
    jvm = launch_crashing_jvm(launch_jvm, jdk, flags)
    jvm.send_line(command)
    return wait_for_crash_log(jvm)


def test_report_names_data_limit_only_if_log_records_it(launch_jvm, jdk, tmp_path):
    jvm = launch_crashing_jvm(launch_jvm, jdk, ["-Xms1g", "-Xmx1g"], [f"--data={256 << 20}"])
    log = wait_for_crash_log(jvm)
    report = run_cli_json("report", log)
    assert report["failure"]["requested_bytes"] == re.search(r"failed to \w+ (\d+) bytes", jvm.stdout.text)[1]
    assert report["run"]["pid"] == jvm.pid
    text = log.read_text(errors="replace")
    if " DATA " in text:
        assert get_diagnosis(report) == ("NATIVE", "UNDERSIZED")
        assert (report["limit"]["setting"], int(report["limit"]["value"])) == ("ulimit -d", 256 << 20)
    else:
        assert report.get("limit", {}).get("setting") != "ulimit -d"

    (tmp_path / "crlf.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode()))
    assert run_cli_json("report", tmp_path / "crlf.gz") == report
    prefixed = "".join(f"2027-01-07T10:00:00Z stdout F {line}\n" for line in ["started", *text.split("\n")])
    assert json.loads(run_cli("report", "-", "--json", stdin=prefixed).stdout) == report
    assert log.name in run_cli("report", "-", stdin=jvm.stdout.text).stdout


def test_report_names_address_space_limit(launch_jvm, jdk):
    jvm = launch_crashing_jvm(launch_jvm, jdk, ["-Xms256m", "-Xmx256m"])
    jvm.expect("READY")
    limit = 1024 * int(re.search(r"VmSize:\s+(\d+)", Path(f"/proc/{jvm.pid}/status").read_text())[1]) + (4 << 20)
    resource.prlimit(jvm.pid, resource.RLIMIT_AS, (limit, limit))
    jvm.send_line("intern")
    report = run_cli_json("report", wait_for_crash_log(jvm))
    assert get_diagnosis(report) == ("NATIVE", "INCONCLUSIVE")
    assert (report["limit"]["setting"], int(report["limit"]["value"])) == ("ulimit -v", limit)


def test_report_tells_java_heap_error_from_native_failure(launch_jvm, jdk):
    log = crash_with_command(launch_jvm, jdk, "fill", ["-Xmx32m", "-XX:+CrashOnOutOfMemoryError"])
    report = run_cli_json("report", log)
    assert get_diagnosis(report) == ("HEAP", "INCONCLUSIVE")
    assert int(report["limit"]["value"]) == 32 << 20
    assert (report["failure"]["thread"], report["failure"]["frames"][0]["method"]) == ("main", "fillHeap")
    assert report["run"]["main"] == "cli.CrashScenarios"


def test_report_says_that_signal_is_no_memory_failure(launch_jvm, tmp_path):
    log = crash_with_command(launch_jvm, get_jdk(), "segv")
    report = run_cli_json("report", log)
    assert report["headline"] == "crashed with SIGSEGV, which is not an out-of-memory failure"
    assert "resource" not in report
    assert "writeToUnmappedAddress" in run_cli("report", log).stdout

    earlier, empty = tmp_path / "hs_err_pid1.log", tmp_path / "hs_err_pid2.log"
    earlier.write_text(re.sub(r"(?m)^(Time: .*:\d\d) \d{4}", r"\1 2001", log.read_text(errors="replace")))
    empty.touch()
    notes = run_cli_json("report", log, empty, earlier)["notes"]
    assert notes == run_cli_json("report", earlier, log, empty)["notes"]
    assert f"This is the last of 2 crashes, from {log}." in notes
    assert str(empty) in notes[-1]
