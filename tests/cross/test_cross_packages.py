"""The packages for musl and aarch64, under qemu-user and the musl loader. scripts/test-cross runs these."""

import gzip
import json
import re
import subprocess

import pytest

from harness.jvm import http_get
from harness.packages import extract_tarball
from harness.paths import CACHE, CLASSES, ROOT
from harness.process import Process, run_command

FIXTURES = ROOT / "tests/fixtures/format_v1"
ARM64_ROOT = CACHE / "cross/arm64"
EMULATOR = ["qemu-aarch64-static", "-L", ARM64_ROOT]
TARGETS = ["x86_64-linux-musl", "aarch64-linux-gnu", "aarch64-linux-musl"]


def get_emulator(target):
    return EMULATOR if target.startswith("aarch64") else []


@pytest.mark.parametrize("target", TARGETS)
def test_cli_reads_saved_report(tmp_path, target):
    command = [*get_emulator(target), extract_tarball(tmp_path / "prefix", target) / "bin/jvmwatch"]
    assert json.loads(run_command(*command, "report", FIXTURES, "--json"))["verdict"] == "VERDICT_LEAK"


@pytest.mark.parametrize("target", TARGETS)
def test_library_exports_only_entry_points(tmp_path, target):
    symbols = run_command("readelf", "-W", "--dyn-syms", extract_tarball(tmp_path / "p", target) / "lib/libjvmwatch.so")
    exported = re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\w+)", symbols)
    assert sorted(exported) == ["Agent_OnAttach", "Agent_OnLoad", "Agent_OnUnload"]


@pytest.mark.parametrize(("processor", "architecture"), [("x86_64", "amd64"), ("aarch64", "arm64")])
def test_musl_loader_resolves_every_symbol(tmp_path, processor, architecture):
    library = extract_tarball(tmp_path / "prefix", f"{processor}-linux-musl") / "lib/libjvmwatch.so"
    loader = CACHE / f"cross/{architecture}/lib/{processor}-linux-musl/libc.so"
    result = subprocess.run([*get_emulator(processor), loader, "--list", library], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def start_emulated_jvm(directory, *arguments, options=""):
    library = extract_tarball(directory / "prefix", "aarch64-linux-gnu") / "lib/libjvmwatch.so"
    java = ARM64_ROOT / "usr/lib/jvm/java-17-openjdk-arm64/bin/java"
    flags = ["-Xmx64m", "-XX:+UseSerialGC", f"-agentpath:{library}=listen=127.0.0.1:0,dir={directory}/runs,{options}"]
    return Process([*EMULATOR, java, *flags, "-cp", CLASSES, *arguments], directory)


def test_aarch64_library_samples_native_leak_in_emulated_jvm(tmp_path):
    with start_emulated_jvm(tmp_path, "triage.VerdictScenarios", "leakDeflaters", options="native=on,pprof=on") as jvm:
        address = jvm.expect(r"serving (\S+)/metrics", jvm.stderr)[1]
        jvm.expect("READY")
        profile = gzip.decompress(http_get(f"{address}/debug/pprof/native"))
        assert all(
            name in profile for name in (b"deflateInit2_", b"Java_java_util_zip_Deflater_init", b"leakDeflaters")
        )


def test_aarch64_library_serves_metrics_in_emulated_jvm(tmp_path):
    with start_emulated_jvm(tmp_path, "common.Idle") as jvm:
        url = jvm.expect(r"serving (\S+)", jvm.stderr)[1]
        jvm.expect("READY")
        assert b'jvm_memory_max_bytes{area="heap"}' in http_get(url)
        assert jvm.shut_down() == 0
