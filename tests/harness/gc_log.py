"""Parses the JVM's GC log, the test oracle for pauses."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.jdks import Jdk


@dataclass(frozen=True)
class LoggedPause:
    kind: str
    millis: float
    line: str

    @property
    def after_bytes(self) -> int:
        """The heap after the pause, which the log rounds down to its unit."""
        size, unit = re.findall(r"->(\d+)([KM])\(", self.line)[-1]
        return int(size) << (10 if unit == "K" else 20)


def get_gc_log_flags(jdk: Jdk) -> list[str]:
    return ["-Xloggc:gc.log"] if jdk.version == 8 else ["-Xlog:gc,gc+phases:file=gc.log"]


def get_detailed_log_flags(jdk: Jdk) -> list[str]:
    """For a second, rotated log, details.log*. JDK 8 can write only one log."""
    return [] if jdk.version == 8 else ["-Xlog:gc*,safepoint:file=details.log::filesize=32k,filecount=999"]


def classify_pause(line: str) -> str:
    if re.search(r"Pause Full|Full GC|Pause Degenerated", line):
        return "full"
    if re.search(r"\((Mixed|mixed)\)", line):
        return "mixed"
    is_young = re.search(r"Pause Young|\(young\)|\[GC(--)? ?\((?!CMS)", line)
    return "young" if is_young else "concurrent_phase"


def read_logged_pauses(directory: Path) -> list[LoggedPause]:
    pauses = []
    # On JDK 8, a concurrent thread's log line can be interleaved with a pause's line.
    text = re.sub(r"\d+\.\d+: \[GC concurrent-.*\n", "", (directory / "gc.log").read_text())
    for line in text.splitlines():
        if match := re.search(r"\bPause .* ([\d.]+)ms$", line):
            pauses.append(LoggedPause(classify_pause(line), float(match[1]), line))
        elif match := re.search(r"\[(?:Full )?GC.* ([\d.]+) secs\]$", line):
            pauses.append(LoggedPause(classify_pause(line), float(match[1]) * 1000, line))
    return pauses
