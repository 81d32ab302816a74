"""HPROF files: complete, compressed, truncated and malformed."""

import gzip
import json
import os
import pty
import struct
import subprocess

import pytest

from harness.cli import run_cli, run_cli_json
from harness.jdk_tools import run_tool
from harness.paths import CLI, ROOT
from harness.process import TIMEOUT_SECONDS

MAT_SAMPLES = ROOT.parent / "shared/data/hprof"
HEADER = b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", 8, 0)


def dump_heap(jvm, path, *options):
    run_tool(jvm.runtime.jdk, "jcmd", jvm.pid, "GC.heap_dump", *options, path)
    return path


def get_comparable_fields(analysis):
    return analysis["objects"], analysis["bytes"], analysis["classes"], analysis["suspects"]


def index_classes(analysis):
    return {c["name"]: c for c in analysis["classes"]}


def test_heap_reads_plain_compressed_and_truncated_dumps(launch_jvm, jdk, tmp_path):
    jvm = launch_jvm("heap.Shapes", "sessions", 20_000, runtime=jdk, options=None, flags=["-Xmx64m"])
    jvm.expect("READY")
    plain = dump_heap(jvm, tmp_path / "plain.hprof")
    complete = run_cli_json("heap", plain)
    suspect = complete["suspects"][0]
    assert (suspect["holder"], suspect["instances"]) == ("static heap.Shapes.sessions", "20000")
    assert "truncated" not in complete

    data = plain.read_bytes()
    compressed = gzip.compress(data, 1)
    (tmp_path / "no-extension").write_bytes(compressed)
    assert get_comparable_fields(run_cli_json("heap", tmp_path / "no-extension")) == get_comparable_fields(complete)
    if jdk.version >= 17:
        block_compressed = run_cli_json("heap", dump_heap(jvm, tmp_path / "blocks.hprof.gz", "-gz=1"))
        assert block_compressed["suspects"][0]["retained_bytes"] == suspect["retained_bytes"]
        assert 'thread "' in str(block_compressed["dominators"]).replace('thread ""', "")

    half = len(data) // 2
    for truncated in [data[:half], data[:half] + bytes(half), compressed[: len(compressed) * 2 // 3]]:
        (tmp_path / "truncated").write_bytes(truncated)
        result = run_cli("heap", tmp_path / "truncated", expected_status=None)
        assert "The dump is truncated" in result.stdout, result.stderr
        assert (
            1000
            < int(index_classes(run_cli_json("heap", tmp_path / "truncated"))["heap.Shapes$Item"]["instances"])
            < 80_000
        )

    (tmp_path / "truncated").write_bytes(data[:-5])
    almost_complete = run_cli_json("heap", tmp_path / "truncated")
    assert almost_complete["truncated"] and almost_complete["suspects"][0] == suspect

    master_fd, slave_fd = pty.openpty()
    subprocess.run(
        [CLI, "heap", plain], stdout=subprocess.DEVNULL, stderr=slave_fd, check=True, timeout=TIMEOUT_SECONDS
    )
    assert b"% reading" in os.read(master_fd, 4000)
    os.close(master_fd)
    os.close(slave_fd)


def analyze_with_limit(path, option, max_bytes):
    """Returns the analysis and the stderr. `option` is that of ulimit."""
    script = f'ulimit {option} {max_bytes // 1024} && exec "$@"'
    command = ["bash", "-c", script, "bash", CLI, "heap", path, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def test_dump_of_twice_the_memory_limit_is_exact_and_shows_progress(launch_jvm, tmp_path):
    jvm = launch_jvm("heap.Shapes", "sessions", 150_000, options=None, flags=["-Xmx256m"])
    jvm.expect("READY")
    path = dump_heap(jvm, tmp_path / "large.hprof")
    expected = get_comparable_fields(run_cli_json("heap", path))

    analysis, errors = analyze_with_limit(path, "-d", path.stat().st_size // 2)
    assert get_comparable_fields(analysis) == expected
    assert "of memory is available" in errors and "reading: " in errors and "step 4 of 4" in errors

    # Address space cannot be spilled, and the program itself needs some. Bytes after the dump's end make up for that.
    os.truncate(path, 400 * 2**20)
    analysis, errors = analyze_with_limit(path, "-v", path.stat().st_size // 2)
    assert get_comparable_fields(analysis) == expected
    assert "step 4 of 4" in errors
    path.unlink()


def encode_record(tag, body):
    return struct.pack(">BII", tag, 0, len(body)) + body


def encode_heap_dump(*parts):
    return HEADER + encode_record(0x1C, b"".join(parts)) + encode_record(0x2C, b"")


def encode_class(address, superclass=0, field_types=()):
    fields = b"".join(struct.pack(">QB", 1, kind) for kind in field_types)
    return struct.pack(">BQIQ40xIHHH", 0x20, address, 0, superclass, 0, 0, 0, len(field_types)) + fields


def encode_instance(address, class_address, fields=b""):
    return struct.pack(">BQIQI", 0x21, address, 0, class_address, len(fields)) + fields


MALFORMED = {
    "the file is empty": b"",
    "not an HPROF heap dump": b"2027-01-02 a log file\n",
    "1.0.3 is Android's": HEADER.replace(b"1.0.2", b"1.0.3"),
    "identifier size is 7 bytes": HEADER[:22] + b"\7" + HEADER[23:],
    "before any object": HEADER + encode_record(1, bytes(20)),
    "unknown record type 0x77 at byte 31": HEADER + encode_record(0x77, b""),
    "unknown heap record type 0x99 at byte 40": encode_heap_dump(b"\x99"),
    "unknown field type 3": encode_heap_dump(encode_class(8, field_types=[3])),
    "unknown element type 2": encode_heap_dump(struct.pack(">BQIIB", 0x23, 8, 0, 0, 2)),
    "has 0 bytes of fields, but its class": encode_heap_dump(encode_class(8, field_types=[10]), encode_instance(16, 8)),
    "class 0x8 has more than 999 superclasses": encode_heap_dump(encode_class(8, superclass=8), encode_instance(16, 8)),
    "class 0x18 of object 0x10 is missing": encode_heap_dump(encode_class(8), encode_instance(16, 24)),
    "exceeds its declared length of 5 bytes": HEADER + struct.pack(">BII", 0x1C, 0, 5) + encode_class(8),
    "gzip stream is corrupt": gzip.compress(encode_heap_dump(encode_class(8)))[:10] + b"\xff" * 50,
}


def test_malformed_dump_reports_cause_and_path(tmp_path):
    path = tmp_path / "bad.hprof"
    for cause, contents in MALFORMED.items():
        path.write_bytes(contents)
        errors = run_cli("heap", path, expected_status=1).stderr
        assert cause in errors and str(path) in errors
    assert "not a regular file or a pipe" in run_cli("heap", "/dev/null", expected_status=1).stderr
    assert "No such file" in run_cli("heap", tmp_path / "absent.hprof", expected_status=1).stderr


def test_instance_record_may_precede_class_record(tmp_path):
    root = struct.pack(">BQ", 0xFF, 64)
    path = tmp_path / "early.hprof"
    path.write_bytes(
        encode_heap_dump(
            root,
            encode_instance(64, 8, struct.pack(">Q", 80)),
            encode_class(8, 0, [2]),
            encode_instance(80, 8, bytes(8)),
        )
    )
    assert run_cli_json("heap", path)["objects"] == "3"


# The flow graph from Lengauer and Tarjan's dominator paper, with root R. X and Y are unreachable.
SUCCESSORS = {
    "R": "ABC", "A": "D", "B": "ADE", "C": "FG", "D": "L", "E": "H", "F": "I", "G": "IJ",
    "H": "EK", "I": "K", "J": "I", "K": "IR", "L": "H", "X": "YC", "Y": "X",
}  # fmt: skip


def find_reachable_nodes(excluded=None):
    reachable, pending = set(), ["R"]
    while pending:
        if (node := pending.pop()) != excluded and node not in reachable:
            reachable.add(node)
            pending.extend(SUCCESSORS[node])
    return reachable


def encode_graph_dump(id_size, dump_count):
    """Encodes SUCCESSORS as unsegmented HPROF 1.0.1. Each node is the only instance of a class with 3 references."""

    def encode_ids(*ids):
        return b"".join(value.to_bytes(id_size) for value in ids)

    addresses = {node: 0x10000 + 24 * index for index, node in enumerate(SUCCESSORS)}
    names = encode_record(0x01, encode_ids(1) + b"next")
    heap = b"\xff" + encode_ids(addresses["R"])
    for serial, (node, successors) in enumerate(SUCCESSORS.items(), 2):
        class_id = encode_ids(0x1000 * serial + 0x100000)
        names += encode_record(0x01, encode_ids(serial) + f"graph/{node}".encode())
        names += encode_record(0x02, serial.to_bytes(4) + class_id + bytes(4) + encode_ids(serial))
        heap += b"\x05" + class_id  # Sticky class root
        heap += b"\x20" + class_id + bytes(4 + 6 * id_size) + struct.pack(">IHHH", 3 * id_size, 0, 0, 3)
        heap += (encode_ids(1) + b"\x02") * 3
        fields = encode_ids(*(addresses[successor] for successor in successors)).ljust(3 * id_size, b"\0")
        heap += b"\x21" + encode_ids(addresses[node]) + bytes(4) + class_id + len(fields).to_bytes(4) + fields
    return b"JAVA PROFILE 1.0.1\0" + struct.pack(">IQ", id_size, 0) + names + encode_record(0x0C, heap) * dump_count


@pytest.mark.parametrize(("id_size", "dump_count"), [(4, 1), (8, 1), (8, 2)])
def test_retained_sizes_match_brute_force_dominators(tmp_path, id_size, dump_count):
    path = tmp_path / "graph.hprof"
    path.write_bytes(encode_graph_dump(id_size, dump_count))
    analysis = run_cli_json("heap", path)
    reachable = find_reachable_nodes()
    assert int(analysis["objects"]) == len(reachable) + len(SUCCESSORS)  # Instances and classes
    assert analysis["unreachable_objects"] == "2"
    assert any("several dumps" in note for note in analysis.get("notes", [])) == (dump_count > 1)
    classes = index_classes(analysis)
    for node in reachable:
        dominated = reachable - find_reachable_nodes(excluded=node)
        row = classes[f"graph.{node}"]
        # 24 bytes: an 8-byte header with alignment padding, or a 12-byte header with compressed references.
        assert (int(row["shallow_bytes"]), int(row["retained_bytes"])) == (24, 24 * len(dominated)), node


# Eclipse MAT's results: object count, unreachable object count, and retained bytes of its test class R.
MAT_RESULTS = {
    "sun_jdk5_64bit.hprof": (3865, 1807, 376),
    "sun_jdk6_32bit.hprof": (16199, 3492, 224),
    "sun_jdk6_30_x64_compressedOops.hprof": (4352, 1548, None),
    "oracle_jdk7_21_hprofagent.hprof": (3633, 347, None),
    "oracle_jdk8_05_x64.hprof": (15241, 9147, None),
    "openjdk_jdk11_04_x64.hprof.gz": (187950, 8740, None),
}


@pytest.mark.skipif(not MAT_SAMPLES.exists(), reason="Eclipse MAT's sample dumps are not available")
def test_heap_matches_eclipse_mat():
    for name, (total, unreachable, retained) in MAT_RESULTS.items():
        analysis = run_cli_json("heap", MAT_SAMPLES / name)
        reachable_count = int(analysis["objects"]) + int(analysis["weakly_reachable"].get("objects", 0))
        # MAT adds an object for the bootstrap loader, and counts its unused array classes as unreachable.
        assert reachable_count + int(analysis["unreachable_objects"]) == total - 1, name
        assert 0 <= reachable_count - (total - 1 - unreachable) < 90, name
        classes = index_classes(analysis)
        if retained:
            assert (
                int(classes["org.eclipse.mat.tests.CreateSampleDump$DominatorTestData$R"]["retained_bytes"]) == retained
            )
        if "jdk5" in name:
            assert classes["java.lang.String"]["instances"] == "492"
        if "compressed" in name:
            for class_name, size in {"java.lang.String": 32, "java.net.URL": 64, "java.util.HashMap": 48}.items():
                assert int(classes[class_name]["shallow_bytes"]) == size * int(classes[class_name]["instances"])
