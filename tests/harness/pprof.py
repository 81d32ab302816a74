"""Reads the agent's profiles with `go tool pprof`."""

import re
import subprocess

from harness.jvm import Jvm


def read_megabytes_by_function(jvm: Jvm, path: str) -> dict[str, float]:
    (jvm.directory / "profile.pb.gz").write_bytes(jvm.http_get(path))
    command = ["go", "tool", "pprof", "-top", "-unit=MB", "-symbolize=none", "profile.pb.gz"]
    top = subprocess.run(command, cwd=jvm.directory, capture_output=True, text=True, check=True).stdout
    return {name: float(total) for total, name in re.findall(r"([\d.]+)MB +[\d.]+% +(\S+)$", top, re.MULTILINE)}
