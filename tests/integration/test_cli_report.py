"""`jvmwatch report`: its short and verbose forms, and how a run's ending and failures are presented."""

import re

import pytest

from harness.cli import run_cli, run_cli_json
from harness.process import wait_until
from harness.report_files import encode_report

UTC_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"


def test_healthy_report_is_short_unless_verbose(launch_jvm):
    jvm = launch_jvm("cli.Workload", "retain:4", "gc:1", flags=["-Xmx96m", "-XX:+DisableExplicitGC", "-Xss16m"])
    jvm.expect("READY")
    short, verbose = (run_cli("report", jvm.pid, *flags).stdout for flags in ([], ["--verbose"]))
    assert re.match(rf"jvmwatch: state of .* at {UTC_TIME}.* Verdict: (HEALTHY|INCONCLUSIVE)", short)
    assert len(short.splitlines()) <= min(15, len(verbose.splitlines()))


def test_later_failures_are_listed_under_first(launch_jvm):
    flags = ["-Xmx32m", "-XX:MaxDirectMemorySize=4m", "-XX:+ExitOnOutOfMemoryError"]
    jvm = launch_jvm("triage.CascadingFailures", flags=flags)
    jvm.expect("^Full report: ", jvm.stderr)
    for _ in range(2):
        jvm.expect("FAILED")
        jvm.send_line()
    assert jvm.wait() == 3
    report = run_cli_json("report", jvm.output_directory)
    assert (report["resource"], report["failure"]["thread"]) == ("RESOURCE_DIRECT_MEMORY", "reader")
    assert report["ending"] == "ENDING_AFTER_REPORT"
    assert [(failure["resource"], failure["thread"], failure["count"]) for failure in report["related_failures"]] == [
        ("RESOURCE_DIRECT_MEMORY", "heartbeat", "1"),
        ("RESOURCE_HEAP", "main", "1"),
    ]
    text = run_cli("report", jvm.output_directory).stdout
    assert len(text.splitlines()) <= 30
    assert re.search(rf'followed by +Direct buffer memory on thread "heartbeat" at {UTC_TIME}', text)
    assert "A later failure ended the JVM: out of Java heap" in text


@pytest.mark.parametrize(("warnings", "expected_trigger"), [("RESOURCE_HEAP", "EARLY_WARNING"), ("", "PERIODIC")])
def test_warning_is_shown_until_it_clears(tmp_path, warnings, expected_trigger):
    directory = tmp_path / "run-20270107T080135.984228Z-1"
    directory.mkdir()
    for name, fields in {
        "report-0000.pb": "trigger: TRIGGER_EARLY_WARNING verdict: VERDICT_LEAK uptime_nanos: 60000000000",
        "state.pb": "trigger: TRIGGER_PERIODIC verdict: VERDICT_INCONCLUSIVE uptime_nanos: 90000000000 "
        f"ending: ENDING_ORDERLY warnings_known: true warnings: [{warnings}]",
    }.items():
        (directory / name).write_bytes(encode_report(f"format_version: 1 resource: RESOURCE_HEAP {fields}"))
    assert run_cli_json("report", directory)["trigger"] == f"TRIGGER_{expected_trigger}"
    assert ("has cleared" in run_cli("report", directory).stdout) == (not warnings)


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (8, 17, 25))
@pytest.mark.parametrize(("error", "thread"), [("exception", "main"), ("oom", "main"), ("oom", "worker")])
def test_uncaught_error_is_not_unclean_exit(launch_jvm, jdk, error, thread):
    jvm = launch_jvm("triage.UncaughtErrors", error, thread, runtime=jdk, flags=["-Xmx24m"])
    jvm.expect("READY")
    wait_until(lambda: list(jvm.output_directory.glob("*/state.pb")), "the state file")
    jvm.send_line()
    jvm.wait()
    assert run_cli_json("report", jvm.output_directory)["ending"] == "ENDING_ORDERLY"
    next_jvm = launch_jvm("triage.UncaughtErrors", error, thread, runtime=jdk, options=f"dir={jvm.output_directory}")
    metrics = next_jvm.scrape_until(lambda metrics: "jvmwatch_previous_run_unclean" in metrics)
    assert metrics.get_value("jvmwatch_previous_run_unclean") == 0
