"""The gc command on GC logs: the forms in which they arrive, and public logs with known figures."""

import gzip
import json
import re
import subprocess

import pytest

from harness.browser import evaluate_script
from harness.cli import run_cli, run_cli_json
from harness.jdks import Runtime, get_jdk
from harness.jvm import Jvm
from harness.paths import CLI, ROOT
from harness.process import TIMEOUT_SECONDS

PUBLIC_LOGS = ROOT.parent / "shared/data/gc-logs"
# The number of pauses, and their total in milliseconds.
PUBLIC_FIGURES = {
    "gcviewer/sample-ujl-serial-gc-defaults.txt": (11, 83.938),
    "gcviewer/sample-ujl-parallel-gc-all,safepoint,os+cpu.txt": (8, 63.721),
    "gcviewer/sample-ujl-cms-gc-defaults.txt": (6, 31.415),
    "gcviewer/sample-ujl-g1-gc-all,safepoint,os+cpu.txt": (13, 44.411),
    "gcviewer/sample-ujl-zgc-gc-all.txt": (3, 2.653),
    "gcviewer/SampleShenandoahAllocationFailure.txt": (1, 14289.335),
    "gcviewer/SampleShenandoahSingleSystemGC.txt": (1, 6.572),
    "gcviewer/SampleSun1_8_0ParallelPrintHeapAtGC.txt": (1, 10.360),
    "gcviewer/SampleOpenJdk1_8_0-332.txt": (8, 197.536),
    "gcviewer/SampleSun1_8_0G1extended-remark.txt": (1, 100.522),
    "gcviewer/SampleSun1_7_0G1_DateStamp_Detailed-mixedLine1.txt": (1, 286.451),
    "gcviewer/SampleSun1_8_0CMS_HeadDumpBeforeFullGc.txt": (1, 218692.881),
    "garbagecat/dataset1.txt": (3, 5615.402),
    "garbagecat/dataset96.txt": (3, 2097.502),
    "garbagecat/dataset243.txt": (153, 0.969),
    "gctoolkit/jvm-gc-10Nov2022.log": (10, 801.121),
}
needs_public_logs = pytest.mark.skipif(not PUBLIC_LOGS.exists(), reason="the public logs are absent")


def run_workload(directory, collector, *flags):
    settings = {"runtime": Runtime(get_jdk(), collector), "flags": ["-Xmx64m", *flags], "options": None}
    with Jvm(directory, "cli.Workload", "retain:4", "churn:100", "gc:1", **settings) as jvm:
        jvm.expect("READY")
        assert jvm.shut_down() == 0


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Has the log of one run as gc.log, and again as rotated.log*. One thread writes all lines of Serial."""
    path = tmp_path_factory.mktemp("gc_logs")
    flags = ["-Xlog:gc*,safepoint:file=gc.log", "-Xlog:gc*,safepoint:file=rotated.log::filesize=3k,filecount=99"]
    run_workload(path, "serial", "-Xmn4m", *flags)
    return path


def analyze_logs(*paths):
    """Returns the report without the names and sizes of its files."""
    report = run_cli_json("gc", *paths)
    del report["log"]["files"], report["log"]["lines"]
    return report


def convert_lines(convert_line):
    return lambda text: "".join(convert_line(line) + "\n" for line in text.splitlines()).encode()


CONTAINER_TIME = "2027-01-07T03:12:44.123456789Z"
ENCODERS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom_and_crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "pasted": lambda text: text.replace("\n", "\r").replace(" ", "\xa0").encode(),
    "utf_16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "copytruncate": lambda text: bytes(3 << 20) + text.encode(),
    "decimal_commas": lambda text: re.sub(r"(\d)\.(\d+m?s)", r"\1,\2", text).encode(),
    "cri": convert_lines(lambda line: f"{CONTAINER_TIME} stdout P {line[:9]}\n{CONTAINER_TIME} stdout F {line[9:]}"),
    "docker": convert_lines(
        lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": CONTAINER_TIME}).replace(
            ">", "\\u003e"
        )
    ),
    "compose": convert_lines(lambda line: f"\x1b[36mshop-1  | \x1b[0m{line}"),
    "kubectl": convert_lines(lambda line: f"[pod/shop-0/app] {CONTAINER_TIME} {line}"),
    "journal": convert_lines(lambda line: f"Jan 07 03:12:44 host java[42]: {line}"),
    "application_output": convert_lines(lambda line: f"[main] INFO [GC Daemon] Pause took 5ms\nprogress...{line}"),
}


@pytest.mark.parametrize("form", ENCODERS)
def test_other_forms_give_same_report(directory, tmp_path, form):
    (tmp_path / "log").write_bytes(ENCODERS[form]((directory / "gc.log").read_text()))
    assert analyze_logs(tmp_path / "log") == analyze_logs(directory / "gc.log")


def test_rotated_files_and_stdin_give_same_report(directory):
    expected = analyze_logs(directory / "gc.log")
    assert int(expected["pauses"]["count"]) == int(expected["cpu_times"]["pauses"]) > 20
    assert int(expected["safepoints"]["time_to_safepoint"]["count"]) >= int(expected["pauses"]["count"])
    assert "unrecognized_lines" not in expected["log"]
    paths = sorted(directory.glob("rotated.log*"), reverse=True)
    assert len(paths) > 3
    rotated = analyze_logs(*paths)
    piped = json.loads(run_cli("gc", "-", "--json", stdin=(directory / "gc.log").read_text()).stdout)
    for field in ("pauses", "by_cause", "phases", "cpu_times", "safepoints"):
        assert rotated[field] == piped[field] == expected[field]


def test_cut_files_give_complete_pauses_and_note(directory, tmp_path):
    text = (directory / "gc.log").read_text()
    (tmp_path / "cut.log").write_text(text[: text.rindex("M->")])
    report = analyze_logs(tmp_path / "cut.log")
    assert int(report["pauses"]["count"]) == int(analyze_logs(directory / "gc.log")["pauses"]["count"]) - 1
    assert "cut.log is cut" in report["log"]["notes"][0]
    (tmp_path / "cut.gz").write_bytes(gzip.compress(text.encode())[:-100])
    assert "its gzip stream ends early" in " ".join(run_cli("gc", tmp_path / "cut.gz").stdout.split())


def test_page_shows_phases_and_escapes_unrecognized_lines(directory, tmp_path):
    line = "[900.000s][info][gc] </script><img src=x>"
    (tmp_path / "gc.log").write_text((directory / "gc.log").read_text() + line + "\n")
    assert f": {line}\n" in run_cli("gc", tmp_path / "gc.log", "--html", tmp_path / "gc.html").stdout
    script = """return ["Phases", "Safepoints and CPU time", "GC lines that were not understood"].map(
        (title) => findSection(title).textContent);"""
    phases, times, lines = evaluate_script(tmp_path / "gc.html", script)
    assert "Mark live objects" in phases
    assert "Time to safepoint" in times
    assert line in lines


def test_plain_zgc_log_has_unknown_pauses(tmp_path):
    run_workload(tmp_path, "zgc", "-Xlog:gc:file=gc.log")
    report = analyze_logs(tmp_path / "gc.log")
    assert report["log"]["pauses_unknown"]
    assert int(report["concurrent_cycles"]) > 0
    assert not {"pauses", "throughput"} & report.keys()
    assert "cannot show pauses" in run_cli("gc", tmp_path / "gc.log").stdout


def test_errors_name_cause(directory, tmp_path):
    def get_error(*arguments, stdin=None):
        return run_cli("gc", *arguments, stdin=stdin, expected_status=1).stderr

    assert "stdin is empty" in get_error("-", stdin="")
    assert "no complete line of a GC log" in get_error("-", stdin="hello\n")
    assert "line 2 is too long" in get_error("-", stdin="a\n" + "x" * (2 << 20))
    assert "line 1 is too long" in get_error("/dev/zero")
    assert "No such file" in get_error(directory / "gc.log", tmp_path / "absent")
    assert "is not a GC log; only logs" in get_error(directory / "gc.log", tmp_path)
    assert "has 1 JVM run" in get_error(directory / "gc.log", "--run", 2)
    assert "no wall-clock times" in get_error(directory / "gc.log", "--since", "2027-01-07")
    for content, command in {
        b"Full thread dump OpenJDK\n": "jvmwatch threads",
        b"# There is insufficient memory\nHeap address: 0x1, size: 64 MB\n": "jvmwatch report",
        b"JAVA PROFILE 1.0.2\0": "jvmwatch heap",
    }.items():
        (tmp_path / "other").write_bytes(content)
        assert f"`{command} {tmp_path}/other`" in get_error(tmp_path / "other")


def test_page_does_not_overwrite_log_on_stdin(directory):
    path = directory / "gc.log"
    with path.open() as log:
        result = subprocess.run(
            [CLI, "gc", "-", "--html", path], stdin=log, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    assert result.returncode == 1
    assert path.read_text().startswith("[")


@needs_public_logs
@pytest.mark.parametrize("name", PUBLIC_FIGURES)
def test_public_log_has_known_figures(name):
    report = analyze_logs(PUBLIC_LOGS / name)
    actual = int(report["pauses"]["count"]), int(report["pauses"]["total_nanos"]) / 1e6
    assert actual == pytest.approx(PUBLIC_FIGURES[name], abs=0.001)
    assert "unrecognized_lines" not in report["log"]


@needs_public_logs
def test_public_rotated_set_equals_merged_log():
    parts = sorted(PUBLIC_LOGS.glob("gcviewer/SampleSun1_8_0Series-Part*"), reverse=True)
    assert analyze_logs(*parts) == analyze_logs(PUBLIC_LOGS / "gcviewer/SampleSun1_8_0Series-ManuallyMerged.txt")
