"""The tarball, the .deb and the container image hold the binaries that the other tests run."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

from harness.jvm import http_get
from harness.packages import IMAGE, NATIVE_TARGET, PACKAGES, extract_tarball
from harness.paths import AGENT, BUILD, CACHE, CLI, ROOT
from harness.process import Process, run_command
from harness.prometheus import Prometheus, Target
from harness.tomcat import Tomcat

LEAKING_PAGE = """<%@ page session="false" %><%! static final java.util.List<byte[]> AUDIT_LOG =
    java.util.Collections.synchronizedList(new java.util.ArrayList<>()); %>
<% AUDIT_LOG.add(new byte[20_000]); Thread.sleep(20); %>ok"""


def assert_holds_tested_binaries(prefix):
    assert (prefix / "lib/libjvmwatch.so").read_bytes() == AGENT.read_bytes()
    assert (prefix / "bin/jvmwatch").read_bytes() == CLI.read_bytes()


def test_tarball_and_deb_hold_tested_binaries(tmp_path):
    assert_holds_tested_binaries(extract_tarball(tmp_path / "tarball"))
    (package,) = PACKAGES.glob(f"jvmwatch_*_{'amd64' if NATIVE_TARGET.startswith('x86') else 'arm64'}.deb")
    run_command("ar", "x", f"--output={tmp_path}", package)
    run_command("tar", "-xf", tmp_path / "data.tar.gz", "-C", tmp_path)
    assert_holds_tested_binaries(tmp_path / "usr")


@pytest.mark.parametrize("binary", [AGENT, CLI], ids=lambda path: path.name)
def test_binary_is_stripped_and_its_symbols_are_packaged_separately(tmp_path, binary):
    sections = run_command("readelf", "--wide", "--sections", binary)
    assert ".gnu_debuglink" in sections
    assert ".symtab" not in sections
    assert ".debug_" not in sections
    (tarball,) = PACKAGES.glob(f"jvmwatch-*-{NATIVE_TARGET}-debug.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extract(f"{binary.name}.debug", tmp_path)
    assert "jvmwatch::parse_options" in run_command("nm", "--demangle", tmp_path / f"{binary.name}.debug")


@pytest.mark.parametrize("binary", [AGENT, CLI], ids=lambda path: path.name)
def test_binary_loads_on_glibc_2_17(binary, tmp_path):
    (libraries,) = CACHE.glob("gcc/*/sysroot/lib64")
    (loader,) = libraries.glob("ld-2.17.so")
    assert not re.search("RPATH|RUNPATH", run_command("readelf", "--dynamic", binary))
    # The loader binds every symbol of a preloaded library at start-up, and fails if one is missing.
    env = {"LD_BIND_NOW": "1", "LD_PRELOAD": str(AGENT) if binary == AGENT else ""}
    env["LD_LIBRARY_PATH"] = str(libraries)
    # Run as a command, this loader calls the program's constructors twice. So a copy names it as its interpreter.
    interpreter = re.search(r"interpreter: (.*)\]", run_command("readelf", "--segments", CLI))[1].encode()
    (tmp_path / "ld.so").symlink_to(loader)
    copy = tmp_path / "jvmwatch"
    copy.write_bytes(CLI.read_bytes().replace(interpreter, b"./ld.so".ljust(len(interpreter), b"\0"), 1))
    copy.chmod(0o700)
    result = subprocess.run([copy, "--help"], cwd=tmp_path, env=env, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_cmake_install_replaces_library_without_overwriting(tmp_path):
    library = tmp_path / "lib/libjvmwatch.so"
    library.parent.mkdir()
    library.write_text("mapped by a JVM")
    with library.open() as previous:
        run_command("cmake", "--install", BUILD, "--prefix", tmp_path)
        assert previous.read() == "mapped by a JVM"
    assert list(library.parent.iterdir()) == [library]
    assert library.read_bytes() == (BUILD / "libjvmwatch.so").read_bytes()


@pytest.fixture
def install_from_image(request, tmp_path):
    """Returns a function that runs the Compose example's init container, and returns its volume."""
    if not request.config.getoption("--matrix"):
        pytest.skip("requires the image that scripts/test --matrix builds")
    storage, volume = tmp_path / "storage", tmp_path / "volume"
    volume.mkdir()
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    buildah = [*sudo, "buildah", "--root", storage / "root", "--runroot", storage / "run", "--storage-driver", "vfs"]
    run_command(*buildah, "from", "--name", "agent", f"docker-archive:{IMAGE}")
    command = yaml.safe_load((ROOT / "deploy/compose/compose.yaml").read_text())["services"]["agent"]["command"]

    def install():
        run_command(*buildah, "run", "--isolation", "chroot", "--volume", f"{volume}:/jvmwatch", "agent", *command)
        return volume

    yield install
    run_command(*sudo, "rm", "-rf", storage)


def test_library_from_image_explains_leak_in_tomcat_under_load(tmp_path, install_from_image):
    volume = install_from_image()
    assert_holds_tested_binaries(volume)
    base, runs = tmp_path / "tomcat", tmp_path / "runs"
    (base / "webapps/ROOT").mkdir(parents=True)
    (base / "webapps/ROOT/order.jsp").write_text(LEAKING_PAGE)
    agent = f"-agentpath:{volume}/lib/libjvmwatch.so=listen=127.0.0.1:0,dir={runs}"
    with (
        Tomcat(base, flags=["-Xmx96m", "-XX:+ExitOnOutOfMemoryError", agent], options=None) as tomcat,
        Prometheus(tmp_path / "prometheus", [Target(tomcat.port)]) as prometheus,
    ):
        url = tomcat.wait_for_url() + "/order.jsp"
        assert http_get(url).strip() == b"ok"
        prometheus.wait_for_scrapes()
        install_from_image()  # As a second `docker compose up` does
        assert "libjvmwatch.so (deleted)" in Path(f"/proc/{tomcat.pid}/maps").read_text()
        with Process(["wrk", "-t1", "-c6", "-d90s", "--timeout", "30s", url], tmp_path):
            assert tomcat.wait() == 3
        assert prometheus.query_value('max_over_time(jvm_memory_used_bytes{area="heap"}[5m])') > 64 << 20

    report = json.loads(run_command(volume / "bin/jvmwatch", "report", runs, "--json"))
    assert (report["resource"], report["verdict"]) == ("RESOURCE_HEAP", "VERDICT_LEAK")
    assert "AUDIT_LOG" in report["suspects"][0]["holder"]
    assert report["suspects"][0]["allocation_stacks"][0]["frames"][0]["method"] == "_jspService"
