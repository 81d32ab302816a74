"""Runs one case in a JVM, and collects its reports and metrics."""

import contextlib
import functools
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus.case import Case, Mode
from corpus.compiler import compile_case
from corpus.scoring import Outcome, Report, Score, find_alarms, get_enum, score_control, score_failure
from harness.cli import run_cli
from harness.jdks import Runtime, get_jdk
from harness.jvm import Jvm
from harness.process import run_command, wait_until

CASE_TIMEOUT_SECONDS = float(os.environ.get("JVMWATCH_TEST_TIMEOUT", "300"))
SCRAPE_INTERVAL_SECONDS = 1
# How long the agent has to save a report on an error that the application survives.
REPORT_TIMEOUT_SECONDS = 20


@functools.cache
def find_maven_home() -> str:
    return str(re.findall(r"Maven home: (.+)", run_command("mvn", "-B", "--version"))[0])


@contextlib.contextmanager
def start_jvm(case: Case, directory: Path, has_agent: bool) -> Iterator[Jvm]:
    flags = [flag.format(maven_home=find_maven_home()) if "{maven_home}" in flag else flag for flag in case.flags]
    jvm = Jvm(
        directory,
        "com.example.Main",
        runtime=Runtime(get_jdk(case.jdk), case.collector),
        flags=[f"-Djava.io.tmpdir={directory}", *flags],
        options="" if has_agent else None,
        classpath=compile_case(case),
        wrapper=["prlimit", *(f"--{name}={value}" for name, value in ({"core": 0} | case.limits).items())],
    )
    try:
        with jvm:
            yield jvm
    finally:
        (directory / "stdout.log").write_text(jvm.stdout.text)
        (directory / "stderr.log").write_text(jvm.stderr.text)


def wait_for_output(jvm: Jvm, pattern: str) -> None:
    def has_output() -> bool:
        return re.search(pattern, f"{jvm.stdout.text}\n{jvm.stderr.text}", re.MULTILINE) is not None

    wait_until(lambda: has_output() or jvm.popen.poll() is not None, f"/{pattern}/", CASE_TIMEOUT_SECONDS, 0.1)
    if not has_output():
        status = jvm.wait()  # Drains the pipes.
        if not has_output():
            raise RuntimeError(f"exit status {status} before /{pattern}/: {jvm.stderr.text[:600]}")


def list_saved_reports(jvm: Jvm) -> list[Path]:
    return sorted(jvm.output_directory.rglob("report-*.pb"))


def fetch_report(jvm: Jvm, target: object, name: str) -> Report:
    """Returns the report on `target`, and saves it as `name`.json. Without one, the headline is the CLI's error."""
    result = run_cli("report", "--json", target, expected_status=None)
    report: Report = json.loads(result.stdout) if result.stdout else {"headline": result.stderr.strip()}
    (jvm.directory / f"{name}.json").write_text(json.dumps(report, indent=1))
    return report


def wait_for_failure(case: Case, jvm: Jvm) -> None:
    wait_for_output(jvm, case.output)
    if case.mode == Mode.EXIT:
        jvm.wait(CASE_TIMEOUT_SECONDS)
    elif case.mode == Mode.REQUEST:
        wait_for_output(jvm, "^ready$")


def run_failure(case: Case, jvm: Jvm) -> Report:
    wait_for_failure(case, jvm)
    if case.mode == Mode.REQUEST:
        return fetch_report(jvm, jvm.pid, "report")
    if case.mode == Mode.CAUGHT:

        def has_failure_report() -> bool:
            return get_enum(fetch_report(jvm, jvm.output_directory, "report"), "trigger") == "EXHAUSTION"

        with contextlib.suppress(TimeoutError):
            wait_until(has_failure_report, timeout=REPORT_TIMEOUT_SECONDS, interval=0.5)
        jvm.popen.terminate()  # An orderly exit waits until the draft is replaced.
        with contextlib.suppress(subprocess.TimeoutExpired):
            jvm.wait(REPORT_TIMEOUT_SECONDS)
    return fetch_report(jvm, jvm.output_directory, "report")


def scrape_alarms(jvm: Jvm, stop_event: threading.Event) -> list[str]:
    """Scrapes until `stop_event` is set, then once more. Returns each alarm with the time of its first occurrence."""
    start_time = time.monotonic()
    first_times: dict[str, float] = {}
    is_last_scrape = False
    while not is_last_scrape:
        is_last_scrape = stop_event.wait(SCRAPE_INTERVAL_SECONDS)
        for alarm in find_alarms(jvm.scrape()):
            first_times.setdefault(alarm, time.monotonic() - start_time)
    return [f"{alarm} at {seconds:.0f} s" for alarm, seconds in first_times.items()]


def run_control(jvm: Jvm) -> Score:
    reports = {}
    stop_event = threading.Event()
    with ThreadPoolExecutor(1) as executor:
        scraper = executor.submit(scrape_alarms, jvm, stop_event)
        try:
            for phase in ("warm-up", "load"):
                wait_for_output(jvm, f"^{phase}$")
                reports[phase] = fetch_report(jvm, jvm.pid, phase)
            wait_for_output(jvm, "^done$")
        finally:
            stop_event.set()
    return score_control(scraper.result() + [f"saved {path.name}" for path in list_saved_reports(jvm)], reports)


def validate_case(case: Case, jvm: Jvm) -> Score:
    if case.expected:
        wait_for_failure(case, jvm)
    else:
        for marker in ("warm-up", "load", "done"):
            wait_for_output(jvm, f"^{marker}$")
    if case.mode != Mode.EXIT and jvm.popen.poll() is not None:
        raise RuntimeError(f"exit status {jvm.popen.returncode} in mode {case.mode}")
    return Score(Outcome.VALID)


def run_case(case: Case, directory: Path, has_agent: bool) -> tuple[Score, float]:
    """Returns the score and the JVM's run time in seconds."""
    start_time = time.monotonic()
    try:
        with start_jvm(case, directory, has_agent) as jvm:
            start_time = time.monotonic()
            if not has_agent:
                score = validate_case(case, jvm)
            elif case.expected:
                score = score_failure(case.expected, run_failure(case, jvm))
            else:
                score = run_control(jvm)
    except (AssertionError, OSError, RuntimeError, subprocess.SubprocessError) as error:
        score = Score(Outcome.INVALID, [f"{type(error).__name__}: {error}"])
    return score, time.monotonic() - start_time
