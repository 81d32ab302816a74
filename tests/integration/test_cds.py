"""Class data sharing archives and AOT caches, with the agent in JAVA_TOOL_OPTIONS."""

import zipfile

import pytest

from harness.cli import run_cli
from harness.paths import AGENT, CLASSES, ROOT, TEST_APPS
from harness.process import Process


@pytest.fixture
def start_java(jdk, tmp_path):
    """Returns a function that runs common.Idle from a JAR file, which archives require."""
    with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
        for path in CLASSES.glob("common/*.class"):
            jar.write(path, path.relative_to(CLASSES))

    def start(*flags, agent=AGENT):
        env = {"JAVA_TOOL_OPTIONS": f"-agentpath:{agent}=listen=127.0.0.1:0,dir={tmp_path}/runs"} if agent else {}
        return Process([jdk.get_tool("java"), *flags, "-cp", "app.jar", "common.Idle"], tmp_path, env)

    return start


def assert_runs_with_agent(process):
    assert process.shut_down() == 0, process.stdout.text
    assert "READY" in process.stdout.lines
    assert "jvmwatch: serving" in process.stderr.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 17)
def test_jvm_rejects_any_native_agent_while_creating_archive(start_java):
    """If this fails, the JVM has lifted the restriction that deploy/ and the manual state."""
    process = start_java("-XX:ArchiveClassesAtExit=app.jsa", agent=TEST_APPS / "libempty_agent.so")
    assert process.shut_down() == 1
    assert "Error occurred during CDS dumping" in process.stdout.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 17)
def test_archive_is_created_with_attached_agent_and_used_with_agent(start_java):
    with start_java("-XX:ArchiveClassesAtExit=app.jsa", agent=None) as process:
        process.expect("READY")
        run_cli("attach", process.pid, "listen=off,dir=off")
        assert process.shut_down() == 0
    process = start_java("-XX:SharedArchiveFile=app.jsa", "-Xshare:on", "-Xlog:class+load")
    assert_runs_with_agent(process)
    assert "common.Idle source: shared objects file" in process.stdout.text


@pytest.mark.only(where=lambda runtime: runtime.jdk.version >= 25)
def test_aot_cache_is_created_and_used_with_agent(start_java):
    assert_runs_with_agent(start_java("-XX:AOTCacheOutput=app.aot"))
    assert_runs_with_agent(start_java("-XX:AOTCache=app.aot", "-XX:AOTMode=on"))


def test_image_does_not_pass_agent_to_build_steps():
    assert "JAVA_TOOL_OPTIONS" not in (ROOT / "Dockerfile").read_text()
