"""Runs JDK tools as test oracles."""

import subprocess

from harness.jdks import Jdk
from harness.process import TIMEOUT_SECONDS

FAST_STARTUP_FLAGS = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]


def run_tool(jdk: Jdk, name: str, *arguments: object) -> str:
    command = [jdk.get_tool(name), *FAST_STARTUP_FLAGS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS, check=True).stdout
