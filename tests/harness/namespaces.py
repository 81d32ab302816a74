"""Runs a command as PID 1, as in a container."""

import subprocess

import pytest

AS_PID_1 = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]


def require_pid_namespace() -> None:
    if subprocess.run([*AS_PID_1, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot create a PID namespace")
