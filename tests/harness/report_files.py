"""Builds report files from protobuf's text format."""

import subprocess

from harness.paths import CACHE, ROOT


def encode_report(text: str) -> bytes:
    command = [f"{CACHE}/build-packages/protoc", f"-I{ROOT}/proto", "--encode=jvmwatch.v1.Report"]
    result = subprocess.run([*command, "jvmwatch/v1/report.proto"], input=text.encode(), stdout=subprocess.PIPE)
    result.check_returncode()
    return result.stdout
