"""A report leaves the JVM through its log, the termination message, OTLP, and the next run's metrics and port."""

import gzip
import itertools
import json
import re
import urllib.error

import pytest

from harness.browser import evaluate_script
from harness.cli import get_diagnosis, run_cli, run_cli_json
from harness.otlp import Receiver, ScriptedResponse
from harness.paths import CACHE
from harness.ports import reserve_port
from harness.process import Process, wait_until
from harness.runtime_filters import is_representative

MAIN_CLASS = "triage.UncaughtErrors"
HOLDER = f"static {MAIN_CLASS}.chain"
EXIT_FLAG = "-XX:+ExitOnOutOfMemoryError"
LOG_MEMBERS = {"time", "level", "logger", "message", "path", "abridged"}


def start_failing_jvm(launch_jvm, flags=(EXIT_FLAG,), **settings):
    """The JVM fills its heap after a line on stdin."""
    jvm = launch_jvm(MAIN_CLASS, "oom", "main", flags=["-Xmx24m", *flags], **settings)
    jvm.expect("READY")
    jvm.scrape()
    return jvm


def run_until_failure(launch_jvm, flags=(EXIT_FLAG,), expected_status=3, **settings):
    jvm = start_failing_jvm(launch_jvm, flags, **settings)
    jvm.send_line()
    assert jvm.wait() == expected_status
    return jvm


def get_failure_line(jvm):
    return [line for line in jvm.stderr.lines if "TRIGGER_EXHAUSTION" in line][-1]


def wait_for_failure_record(receiver):
    return wait_until(lambda: [log for log in receiver.logs if log.attributes["jvmwatch.trigger"] == "exhaustion"])[-1]


def get_http_status(jvm, path):
    with pytest.raises(urllib.error.HTTPError) as error:
        jvm.http_get(path)
    error.value.close()
    return error.value.code


@pytest.mark.only(where=is_representative)
def test_json_log_and_termination_message_have_saved_report(launch_jvm, jdk, tmp_path):
    options = f"log=json,termination_log={tmp_path}/message,no_such_option=1"
    jvm = run_until_failure(launch_jvm, runtime=jdk, options=options)
    assert max(len(line.encode()) for line in jvm.stderr.lines) < 16 * 1024
    warning, address, *_ = map(json.loads, jvm.stderr.lines)
    logged = json.loads(get_failure_line(jvm))
    assert (warning["level"], address["level"], logged["level"]) == ("warn", "info", "error")
    assert "no_such_option" in warning["message"] and HOLDER in logged["message"]

    saved = run_cli_json("report", logged["path"])
    assert logged.keys() - LOG_MEMBERS <= saved.keys()
    for field in ("headline", "resource", "verdict", "evidence", "advice", "limit", "run", "time_unix_nanos"):
        assert logged[field] == saved[field]
    assert run_cli_json("report", jvm.output_directory)["suspects"][0]["holder"] == logged["suspects"][0]["holder"]
    assert run_cli("report", logged["path"]).stdout.startswith((tmp_path / "message").read_text())
    assert HOLDER in (tmp_path / "message").read_text()


def test_report_is_rendered_from_container_logs(launch_jvm, tmp_path):
    jvm = run_until_failure(launch_jvm, options="log=json")
    report_line = get_failure_line(jvm)
    lines = ["starting {", jvm.stderr.lines[0], report_line, *jvm.stdout.lines]
    expected = run_cli("report", "-", stdin=report_line).stdout
    assert "out of Java heap" in expected and HOLDER in expected

    time = "2027-01-07T03:12:44.123456789Z"
    chunks = [(line[i : i + 500], i + 500 >= len(line)) for line in lines for i in range(0, len(line), 500)]
    logs = {
        "kubectl": "".join(f"[pod/shop-1/shop] {time} {line}\n" for line in lines),
        "compose": "".join(f"\x1b[36mapp-1  | \x1b[0m{line}\r\n" for line in lines),
        "cri": "".join(f"{time} stderr {'F' if is_last else 'P'} {text}\n" for text, is_last in chunks),
        "docker": "".join(
            json.dumps({"log": text + "\n" * is_last, "stream": "stderr", "time": time}, separators=(",", ":")) + "\n"
            for text, is_last in chunks
        ),
        "shipper": "other\n" + json.dumps({"payload": json.loads(report_line)}, sort_keys=True),
        "indented": "\ufeff" + json.dumps(json.loads(report_line), indent=2),
    }
    for name, log in logs.items():
        assert run_cli("report", "-", stdin=log).stdout == expected, name
    (tmp_path / "0.log.gz").write_bytes(gzip.compress(b"other\n" * 3_000_000 + logs["cri"].encode(), 1))
    assert run_cli("report", tmp_path / "0.log.gz").stdout == expected
    assert "line 1 is truncated" in run_cli("report", "-", stdin=report_line[:-9], expected_status=1).stderr


def test_unwritable_termination_log_costs_only_that_feature(launch_jvm, tmp_path):
    jvm = run_until_failure(launch_jvm, options=f"termination_log={tmp_path}/missing/message")
    assert re.match("jvmwatch: termination_log is off: .*missing/message", jvm.agent_log_lines[0])
    assert HOLDER in jvm.stderr.text


@pytest.mark.only(where=is_representative)
def test_fatal_error_pushes_report_and_metrics(launch_jvm, jdk):
    with Receiver() as receiver:
        run_until_failure(launch_jvm, runtime=jdk, options=f"otlp={receiver.url},label.team=blue")
        log = wait_for_failure_record(receiver)
        wait_until(
            lambda: any(sum(r.get_values("jvmwatch_resource_exhausted_total").values()) for r in receiver.accepted)
        )
    assert log.resource == receiver.accepted[-1].resource
    assert (log.record.severity_text, log.record.severity_number) == ("ERROR", 17)
    assert "out of Java heap" in log.record.body.string_value
    expected = {"team": "blue", "jvmwatch.resource": "heap", "jvmwatch.holder": HOLDER}
    assert log.attributes.items() >= expected.items()
    assert HOLDER in run_cli("report", "-", stdin=log.attributes["jvmwatch.report"]).stdout


def test_report_of_caught_error_is_retried(launch_jvm):
    with Receiver(log_responses=[ScriptedResponse(503)]) as receiver:
        launch_jvm("agent.CaughtError", options=f"otlp={receiver.url}")
        wait_until(lambda: len(receiver.logs) == 2, "the second attempt")
    assert receiver.logs[0].record == receiver.logs[1].record
    assert receiver.logs[0].attributes["jvmwatch.verdict"] == "oversized_request"


@pytest.mark.parametrize(("flags", "options", "status"), [([EXIT_FLAG], "", 3), ([], "on_oom=exit", 3), ([], "", 1)])
def test_unresponsive_receiver_does_not_change_exit(launch_jvm, flags, options, status):
    no_responses = itertools.repeat(ScriptedResponse(None))
    with Receiver(log_responses=no_responses) as receiver:
        env = {"OTEL_EXPORTER_OTLP_TIMEOUT": "3600000"}
        jvm = run_until_failure(launch_jvm, flags, status, options=f"otlp={receiver.url},{options}", env=env)
        assert "Java heap" in wait_until(lambda: receiver.logs)[0].record.body.string_value
    assert "out of Java heap" in jvm.stderr.text


def test_collector_receiver_accepts_report(launch_jvm, tmp_path, pytestconfig):
    if not pytestconfig.getoption("--matrix"):
        pytest.skip("the OpenTelemetry Collector's receiver is built only with --matrix")
    with reserve_port() as port, Process([CACHE / "otlp_receiver/program", f"127.0.0.1:{port}"], tmp_path) as receiver:
        receiver.expect("READY")
        run_until_failure(launch_jvm, options=f"otlp=http://127.0.0.1:{port}")
        line = receiver.expect("^logs .*TRIGGER_EXHAUSTION").string
    assert '"eventName":"jvmwatch.report"' in line
    assert HOLDER in run_cli("report", "-", stdin=line).stdout


@pytest.mark.parametrize(("flags", "status", "ending"), [([EXIT_FLAG], 3, "after_report"), ([], 1, "orderly")])
def test_next_run_exports_and_serves_failure(launch_jvm, flags, status, ending):
    failed = start_failing_jvm(launch_jvm, flags)
    wait_until(lambda: list(failed.output_directory.glob("*/state.pb")), "the state file")
    failed.send_line()
    assert failed.wait() == status
    saved = run_cli_json("report", failed.output_directory)

    jvm = start_failing_jvm(launch_jvm, options=f"dir={failed.output_directory},serve_reports=on")
    metrics = jvm.scrape_until(lambda m: "jvmwatch_previous_run_info" in m)
    labels = {"ending": ending, "resource": "heap", "verdict": get_diagnosis(saved)[1].lower(), "holder": HOLDER}
    assert metrics.get_value("jvmwatch_previous_run_info", **labels) == 1
    end_time = metrics.get_value("jvmwatch_previous_run_end_time_seconds")
    assert int(saved["time_unix_nanos"]) / 1e9 <= end_time < metrics.get_value("jvmwatch_start_time_seconds")
    for body in (jvm.http_get("/report?format=JSON"), jvm.http_get("/report/previous", {"Accept": "application/json"})):
        assert [json.loads(body)[key] for key in ("suspects", "ending")] == [saved["suspects"], saved["ending"]]


def test_pages_show_only_reports_of_this_application(launch_jvm, tmp_path):
    directory = run_until_failure(launch_jvm).output_directory
    options = f"dir={directory},serve_reports=on"
    (path,) = directory.glob("*/report-0001.pb")
    url = f"/report/{path.parent.name}/{path.name}"
    jvm = start_failing_jvm(launch_jvm, options=options)
    assert json.loads(jvm.http_get(f"{url}?format=json")) == run_cli_json("report", path)

    (page := tmp_path / "page.html").write_bytes(jvm.http_get("/report"))
    assert HOLDER in evaluate_script(page, 'return getTexts("main")[0]')
    page.write_bytes(jvm.http_get("/report/all"))
    assert url in evaluate_script(page, 'return queryAll("a").map((link) => link.getAttribute("href"))')
    wait_until(lambda: len(list(directory.glob("*/state.pb"))) > len(list(path.parent.glob("state.pb"))))
    assert json.loads(jvm.http_get("/report/current?format=json"))["run"]["pid"] == jvm.pid

    assert get_http_status(jvm, "/report?format=xml") == 400
    for suffix in ("missing", "previous/events-00000001.pb", f"../{directory.name}/{path.parent.name}"):
        assert get_http_status(jvm, f"/report/{suffix}") == 404
    assert get_http_status(launch_jvm("common.Idle", options=options), url) == 404


@pytest.mark.parametrize("options", ["", "serve_reports=on,dir=off"])
def test_reports_are_not_served_without_option_or_directory(launch_jvm, options):
    assert get_http_status(launch_jvm("common.Idle", options=options), "/report") == 404
