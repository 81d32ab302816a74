"""Reads heap dumps with Shark, an HPROF reader that shares no code with jvmwatch."""

import subprocess
from collections import defaultdict
from pathlib import Path

from harness.jdks import get_jdk
from harness.paths import list_jars
from harness.process import TIMEOUT_SECONDS

type Sections = dict[str, dict[str, str]]


def read_with_shark(*dumps: Path) -> list[Sections]:
    """Returns the sections that SharkReader.java prints for each of `dumps`."""
    flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dstdout.encoding=UTF-8"]
    classpath = ":".join(map(str, list_jars("shark")))
    source = Path(__file__).with_name("SharkReader.java")
    command = [str(part) for part in (get_jdk().get_tool("java"), *flags, "-cp", classpath, source, *dumps)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    sections: dict[Path, Sections] = {dump: defaultdict(dict) for dump in dumps}
    for line in result.stdout.splitlines():
        path, section, key, value = line.split("\t")
        sections[Path(path)][section][key] = value
    return list(sections.values())
