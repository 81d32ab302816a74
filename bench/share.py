"""The agent's share of a busy JVM's CPU samples, which resolves costs below the variance between JVMs."""

import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness.jdks import get_jdk
from harness.jvm import Jvm
from monitors import JVMWATCH, print_table
from workloads import Workload, create_platform_thread_workloads, create_workload

LOAD_SECONDS = 8
THREADS, CALLBACKS, JVMTI = PARTS = ("The agent's threads", "Its callbacks", "The JVM's JVMTI code")
# JDK functions that the agent wraps; their time is not the agent's.
WRAPPED = re.compile("JVM_StartThread|[fF]illInStackTrace")


def run_load(workload: Workload, jvm: Jvm) -> None:
    end = time.monotonic() + LOAD_SECONDS
    while time.monotonic() < end:
        workload.run_round(jvm, 10)


def record_samples(workload: Workload, file: Path) -> list[str]:
    """Returns perf samples (thread name and stack), recorded after a warm-up of the same duration."""
    with workload.start(JVMWATCH) as jvm:
        run_load(workload, jvm)
        record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "1999", "--call-graph", "dwarf", "-o", str(file)]
        with subprocess.Popen([*record, "-p", str(jvm.pid)]) as perf:
            run_load(workload, jvm)
            perf.send_signal(signal.SIGINT)
    script = ["perf", "script", "--no-inline", "-F", "comm,ip,sym,dso", "-i", str(file)]
    return subprocess.run(script, capture_output=True, text=True, check=True).stdout.strip().split("\n\n")


def classify_sample(sample: str) -> str | None:
    if sample.lstrip().startswith("jvmwatch-"):
        return THREADS
    callee_frames, agent, _ = sample.partition("libjvmwatch.so")
    if agent and not WRAPPED.search(callee_frames):
        return CALLBACKS
    return JVMTI if re.search("[jJ]vmti|ThreadHeapSampler", callee_frames) else None


def run(directory: Path) -> None:
    cases = [(25, workload) for workload in create_platform_thread_workloads(directory, get_jdk(25))]
    cases += [(version, create_workload(directory, "virtual-threads", get_jdk(version))) for version in (21, 25)]
    rows = []
    for version, workload in cases:
        samples = record_samples(workload, directory / "perf.data")
        counts = Counter(map(classify_sample, samples))
        shares = [100 * counts[part] / len(samples) for part in PARTS]
        rows.append([workload.name, str(version), str(len(samples)), *(f"{s:.2f}" for s in [*shares, sum(shares)])])
    print_table("Share of the process's CPU samples, %", ["Workload", "JDK", "Samples", *PARTS, "All"], rows)
