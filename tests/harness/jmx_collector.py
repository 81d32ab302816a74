"""jmx_exporter's collector in the same JVM as the agent, and servers with MBeans to compare the two on."""

import math
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.jvm import Jvm
from harness.metrics import Labels, Metrics
from harness.paths import ROOT, list_jars
from harness.ports import reserve_port
from harness.process import TIMEOUT_SECONDS, wait_until

CONFIGS = ROOT / "tests/fixtures/mbeans"
BUILTIN_PREFIXES = ("jvm_", "jvmwatch_", "process_", "jmx_")
CALLER_DEPENDENT_PREFIXES = ("java_lang_Threading_CurrentThread", "java_lang_OperatingSystem_")

KAFKA_PROPERTIES = """process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{0},CONTROLLER://127.0.0.1:{1}
advertised.listeners=PLAINTEXT://127.0.0.1:{0}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{1}
log.dirs=logs
log.index.size.max.bytes=4096
log.cleaner.dedupe.buffer.size=2097152
broker.session.timeout.ms=600000
"""


class CollectorError(Exception):
    """jmx_exporter rejected the configuration or failed the scrape."""


def create_collector_flag(directory: Path) -> str:
    """Returns the -javaagent flag of mbeans.ReferenceCollector, which takes over the JVM's stdin."""
    with zipfile.ZipFile(directory / "reference.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: mbeans.ReferenceCollector\n")
    return f"-javaagent:{directory / 'reference.jar'}={list_jars('jmx_collector')[0].parent}"


def run_collector_command(jvm: Jvm, *words: object, timeout: float = TIMEOUT_SECONDS) -> str:
    jvm.send_line(" ".join(map(str, words)))
    status, result = jvm.expect(r"^(DONE|FAILED) (.*)", timeout=timeout).groups()
    if status == "FAILED":
        raise CollectorError(result)
    return str(result)


def scrape_collector(jvm: Jvm, config: Path) -> Metrics:
    run_collector_command(jvm, "collect", config, jvm.directory / "reference.txt")
    return Metrics((jvm.directory / "reference.txt").read_bytes().decode())


def start_server(
    directory: Path, name: str, *arguments: object, timeout: float = TIMEOUT_SECONDS, **settings: Any
) -> Jvm:
    """Starts a server of mbeans.ServerLauncher with the collector. `settings` is passed to `Jvm`."""
    settings["flags"] = [create_collector_flag(directory), *settings.get("flags", [])]
    with reserve_port() as broker_port, reserve_port() as controller_port:
        (directory / "server.properties").write_text(KAFKA_PROPERTIES.format(broker_port, controller_port))
        jvm = Jvm(directory, "mbeans.ServerLauncher", name, *arguments, classpath=list_jars(name), **settings)
        try:
            jvm.expect("^READY", timeout=timeout)
        except BaseException:
            jvm.kill()
            raise
    return jvm


@dataclass(frozen=True)
class MbeanSeries:
    type: str
    value: float | str  # "NaN", unlike the number, equals itself


def list_mbean_series(metrics: Metrics) -> dict[tuple[str, Labels], MbeanSeries]:
    types = dict(re.findall(r"^# TYPE (\S+) (\w+)$", metrics.text, re.MULTILINE))
    # The collector leaves colons in label names, which the text format does not allow.
    return {
        (name, frozenset((key.replace(":", "_"), text) for key, text in labels)): MbeanSeries(
            types[name], "NaN" if math.isnan(value) else value
        )
        for (name, labels), value in metrics.series.items()
        if not name.startswith(BUILTIN_PREFIXES)
    }


def find_differences(before: Metrics, actual: Metrics, after: Metrics) -> dict[tuple[str, Labels], str]:
    """Compares `actual` with the collector's scrapes around it. A value that changed between those is not compared."""
    first, middle, last = map(list_mbean_series, (before, actual, after))
    differences = {}
    for key in first.keys() | middle.keys() | last.keys():
        expected, found = first.get(key), middle.get(key)
        is_changing = expected != last.get(key) or key[0].startswith(CALLER_DEPENDENT_PREFIXES)
        has_expected_type = expected and found and expected.type == found.type
        if found not in (expected, last.get(key)) and not (is_changing and has_expected_type):
            differences[key] = f"expected {expected}, found {found}"
    return differences


def wait_until_equal_to_collector(jvm: Jvm, config: Path, timeout: float = TIMEOUT_SECONDS) -> Metrics:
    """Retries until every series has been equal once, because a server's values can change and change back."""
    unresolved: dict[tuple[str, Labels], str] | None = None

    def compare() -> Metrics | None:
        nonlocal unresolved
        before, actual, after = scrape_collector(jvm, config), jvm.scrape(), scrape_collector(jvm, config)
        if after.get_value("jmx_scrape_error") != 0:  # The collector exports this one scrape late
            raise CollectorError("jmx_scrape_error is 1")
        differences = find_differences(before, actual, after)
        unresolved = {key: text for key, text in differences.items() if unresolved is None or key in unresolved}
        return None if unresolved else actual

    try:
        return wait_until(compare, timeout=timeout)
    except TimeoutError:
        examples = "\n".join(f"{key}: {text}" for key, text in list((unresolved or {}).items())[:8])
        raise AssertionError(f"{examples}\n{jvm.agent_log_lines}\n{config.read_text()}") from None
