"""Heap dumps in pipes, archives and parts, and files of other kinds."""

import gzip
import io
import json
import os
import struct
import subprocess
import tarfile
import zipfile

import pytest
from compression import zstd

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.jvm import Jvm
from harness.namespaces import AS_PID_1, require_pid_namespace
from harness.paths import CLI, ROOT
from harness.process import TIMEOUT_SECONDS

FILE_HEADER_BYTES = 31
SEGMENT_TAG = 0x1C


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dump")
    with Jvm(directory, "heap.Shapes", "sessions", 8000, options=None, flags=["-Xmx64m"]) as jvm:
        jvm.expect("READY")
        run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", directory / "heap.hprof")
    return directory / "heap.hprof"


def get_findings(analysis):
    return analysis["objects"], analysis["classes"], analysis["suspects"], analysis.get("truncated")


def analyze_stdin(data, wrapper=(), env=None):
    command = [*wrapper, CLI, "heap", "-", "--json"]
    return subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT_SECONDS, env=env)


def make_zip(entries):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return output.getvalue()


def make_tar(path):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        archive.add(path, "tmp/heap.hprof")
    return output.getvalue()


def mount_small_disk(directory):
    """Returns a command prefix that mounts a tmpfs of 1 MiB on `directory`, in new namespaces."""
    require_pid_namespace()
    return [*AS_PID_1, "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"', str(directory)]


def test_packed_dump_gives_same_result_from_file_and_pipe(dump, tmp_path):
    data, expected = dump.read_bytes(), get_findings(run_cli_json("heap", dump))
    gzipped = gzip.compress(data, 1)
    encodings = {
        "plain": data,
        "gzip": gzipped,
        "zstd": zstd.compress(data[:1000]) + zstd.compress(data[1000:]),
        "zip": make_zip({"logs/": b"", "logs/gc.log": b"[gc]", "logs/dump.bin": data}),
        "gzip_in_zip": make_zip({"other.gz": gzip.compress(b"text"), "HEAP.HPROF.GZ": gzipped}),
        "tar_gzip": gzip.compress(make_tar(dump), 1),
    }
    for name, encoded in encodings.items():
        (tmp_path / name).write_bytes(encoded)
        assert get_findings(run_cli_json("heap", tmp_path / name)) == expected, name
        assert get_findings(json.loads(analyze_stdin(encoded).stdout)) == expected, name
    assert "This is logs/dump.bin" in run_cli("heap", tmp_path / "zip").stdout

    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["cp", dump, tmp_path / "fifo"]):
        saved = run_cli("heap", tmp_path / "fifo", "--json").stdout
    assert get_findings(json.loads(analyze_stdin(saved.encode()).stdout)) == expected


def test_damaged_input_is_labeled_or_refused(dump, tmp_path):
    data = dump.read_bytes()
    zipped = make_zip({"heap.hprof": data})
    for encoded in (data, zstd.compress(data), zipped):
        assert json.loads(analyze_stdin(encoded[: len(encoded) * 9 // 10]).stdout)["truncated"]
    checksum = struct.pack("<I", zipfile.ZipFile(io.BytesIO(zipped)).infolist()[0].CRC)
    errors = {
        b"CRC": zipped.replace(checksum, b"\1\2\3\4"),
        b"the input is empty": b"",
        b"no HPROF heap dump; its first files are a.txt": make_zip({"a.txt": b"text"}),
    }
    for cause, encoded in errors.items():
        assert cause in analyze_stdin(encoded).stderr
    result = analyze_stdin(data, mount_small_disk(tmp_path), {**os.environ, "TMPDIR": str(tmp_path)})
    assert b"set TMPDIR to a larger disk" in result.stderr


def split_dump(data):
    """Returns the bytes before the first segment, and the segments."""
    offset, segments = FILE_HEADER_BYTES, []
    while offset < len(data):
        tag, _, length = struct.unpack_from(">BII", data, offset)
        if tag == SEGMENT_TAG:
            segments.append(data[offset : offset + 9 + length])
        offset += 9 + length
    return data[: data.index(segments[0])], segments


@pytest.mark.parametrize("encode", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
def test_parts_of_unfinished_dump_are_joined(dump, tmp_path, encode):
    def analyze_parts(files, target):
        for old_path in tmp_path.iterdir():
            old_path.unlink()
        for suffix, data in files.items():
            (tmp_path / f"heap.hprof{suffix}").write_bytes(encode(data))
        return run_cli_json("heap", tmp_path / f"heap.hprof{target}")

    expected = run_cli_json("heap", dump)
    names, (first, second, *rest) = split_dump(dump.read_bytes())
    last = b"".join(rest)

    # Killed while it appended the second part.
    for appended in (b"", second[:30], second[:-30], second):
        merging = analyze_parts({"": names + first + appended, ".p9": second, ".p10": last}, "")
        assert get_findings(merging) == get_findings(expected)
    assert any("heap.hprof and 2 parts" in note for note in merging["notes"])

    # Killed while it wrote the parts, which end within a record.
    writing = analyze_parts({"": names, ".p0": first + second + last[:100], ".p1": last + second[:100]}, ".p0")
    assert writing["truncated"] and writing["suspects"][0]["holder"] == "static heap.Shapes.sessions"

    # The JVM flushes the class names last.
    unnamed = analyze_parts({"": names[: len(names) // 2], ".p0": first + second + last}, "")
    assert any("had not yet written all names" in note for note in unnamed["notes"])
    assert int(unnamed["objects"]) >= int(expected["objects"])
    assert "32000" in [row["instances"] for row in unnamed["classes"] if row["name"].startswith("Unnamed")]

    stale = analyze_parts({"": dump.read_bytes(), ".p0": second}, "")
    assert get_findings(stale) == get_findings(expected) and stale.get("notes") == expected.get("notes")


def test_array_at_record_size_limit_is_counted_and_noted(dump, tmp_path):
    data, address, length = dump.read_bytes(), 1 << 40, (2**32 - 1 - 18) // 8  # As HotSpot truncates a long[]
    names, segments = split_dump(data)
    path = tmp_path / "sparse.hprof"
    with path.open("wb") as file:
        file.write(names + segments[0] + struct.pack(">BIIBQ", SEGMENT_TAG, 0, 9, 0xFF, address))
        file.write(struct.pack(">BIIBQIIB", SEGMENT_TAG, 0, 18 + 8 * length, 0x23, address, 0, length, 11))
        file.seek(8 * length, os.SEEK_CUR)
        file.write(data[len(names) + len(segments[0]) :])
    analysis, expected = run_cli_json("heap", path), run_cli_json("heap", dump)
    path.unlink()
    assert int(analysis["bytes"]) == int(expected["bytes"]) + 16 + 8 * length
    assert any("first 4 GiB of 1 array" in note for note in analysis["notes"])


def test_file_of_another_kind_is_named(launch_jvm, tmp_path):
    flags = ["-Xlog:gc:file=gc.log", "-XX:StartFlightRecording=filename=recording.jfr,settings=none"]
    jvm = launch_jvm("heap.Shapes", "chain", 1, flags=flags)
    jvm.expect("READY")
    (tmp_path / "threads.gz").write_bytes(gzip.compress(run_tool(jvm.runtime.jdk, "jstack", jvm.pid).encode()))
    run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "JFR.dump", "name=1")
    (tmp_path / "heap.xz").write_bytes(b"\xfd7zXZ\0")
    report = next((ROOT / "tests/fixtures/format_v1").rglob("report-*.pb"))
    descriptions = {
        jvm.directory / "gc.log": "a GC log",
        jvm.directory / "recording.jfr": f"jfr summary {jvm.directory}/recording.jfr",
        tmp_path / "threads.gz": "a thread dump",
        tmp_path / "heap.xz": f"xz -dc {tmp_path}/heap.xz | jvmwatch heap -",
        report: f"a jvmwatch report; run `jvmwatch report {report}`",
        jvm.output_directory: f"jvmwatch report {jvm.output_directory}",
    }
    for path, description in descriptions.items():
        assert description in run_cli("heap", path, expected_status=1).stderr


@pytest.mark.only(where=lambda runtime: runtime.jdk.version in (21, 25))
def test_temporary_dump_needs_double_space_from_jdk_22(launch_jvm, jdk, tmp_path):
    (directory := tmp_path / "small").mkdir()
    settings = {"wrapper": mount_small_disk(directory), "env": {"TMPDIR": str(directory)}}
    jvm = launch_jvm("heap.Shapes", "chain", 1, runtime=jdk, flags=["-Xmx16m", "-XX:+UseG1GC"], **settings)
    jvm.expect("READY")
    with open(f"/proc/{jvm.pid}/task/{jvm.pid}/children") as children:
        errors = run_cli("heap", children.read().strip(), "--dump", expected_status=1).stderr
    assert f"a heap dump needs up to {'48 MiB (twice its size' if jdk.version >= 22 else '24 MiB,'}" in errors
