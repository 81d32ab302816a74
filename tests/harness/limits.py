"""Command prefixes that start a JVM under a kernel resource limit."""

import os

import pytest


def get_thread_limit_wrapper(max_threads: int) -> list[str]:
    """RLIMIT_NPROC counts all threads of a user, so this switches to an unused user ID. Skips the test unless root."""
    if os.geteuid() != 0:
        pytest.skip("requires root")
    # Root is exempt from the limit. CAP_DAC_OVERRIDE lets the user access the build and test directories.
    user_id = 60_000 + os.getpid() % 5000
    capabilities = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    return ["prlimit", f"--nproc={max_threads}", "setpriv", f"--reuid={user_id}", *capabilities]
