"""Runs one scenario with and without the agent, and compares what an observer outside the JVM sees."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.jvm import Jvm

STDOUT_FILE = "stdout.txt"
# Stdout is a file, so that its bytes are exact and the application can watch it. No core file is written.
WRAPPER = ["prlimit", "--core=0", "sh", "-c", f'exec "$@" >{STDOUT_FILE}', "sh"]
# The lines that the JVM prints about a dump, a command or a crash have sizes, times, addresses and PIDs.
VARIABLE_LINE = re.compile(rb"^(#|Dumping heap|Heap dump file).*$", re.MULTILINE)
NUMBER = re.compile(rb"0x[0-9a-f]+|\d+")


@dataclass(frozen=True)
class Observation:
    exit_status: int
    stdout: bytes  # Has the JVM's out-of-memory actions in order
    files: dict[str, bytes | None]  # In the working directory. Only *.txt and "committed" have their contents


def observe_jvm(jvm: Jvm) -> Observation:
    exit_status = jvm.wait()
    stdout = (jvm.directory / STDOUT_FILE).read_bytes()
    paths = [path for path in jvm.directory.iterdir() if path != jvm.output_directory and path.name != STDOUT_FILE]
    files = {
        path.name.replace(str(jvm.pid), "PID"): (
            path.read_bytes() if path.suffix == ".txt" or path.name == "committed" else None
        )
        for path in paths
    }
    normalized_stdout = VARIABLE_LINE.sub(lambda line: NUMBER.sub(b"N", line[0]), stdout)
    return Observation(exit_status, normalized_stdout.replace(bytes(jvm.directory), b"DIRECTORY"), files)


def assert_agent_is_unobservable(
    launch_jvm: Callable[..., Jvm], *arguments: object, **settings: Any
) -> tuple[Jvm, Observation]:
    """Returns the JVM that had the agent, and the common observation. `settings` is passed to `launch_jvm`."""
    settings["wrapper"] = [*WRAPPER, *settings.get("wrapper", [])]
    expected = observe_jvm(launch_jvm(*arguments, **{**settings, "options": None}))
    jvm = launch_jvm(*arguments, **settings)
    actual = observe_jvm(jvm)
    assert actual == expected, f"with the agent: {actual}\nwithout: {expected}\n{jvm.stderr.text}"
    return jvm, actual
