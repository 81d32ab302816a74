"""The CPU cost of native allocation sampling, beside async-profiler's nativemem with leak tracking."""

import contextlib
import os
import random
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.cli import run_cli
from harness.jvm import Jvm
from harness.paths import TEST_APPS, list_jars
from harness.third_party_agents import extract_async_profiler
from monitors import print_table, read_cpu_seconds

JVMS_PER_MONITOR = 3  # Evens out the effects of memory layout
BASELINE = "native=off"


def time_malloc_loop(jvm: Jvm) -> float:
    jvm.send_line("timeMallocLoop")
    return float(jvm.expect(r"DONE (\S+)")[1]) / 1000  # Seconds for a million


def time_rocksdb_batch(jvm: Jvm) -> float:
    """Includes the background threads of RocksDB and of the monitors."""
    start_seconds = read_cpu_seconds(jvm)
    jvm.send_line()
    jvm.expect("DONE")
    return read_cpu_seconds(jvm) - start_seconds


def measure_rows(
    directory: Path, arguments: Sequence[str], time_batch: Callable[[Jvm], float], round_count: int
) -> list[list[str]]:
    """Runs each batch in all JVMs in random order, on one core. Every JVM has the agent."""
    # The same interval as the agent's. Without `nofree`, the profiler records each free().
    profiler = f"-agentpath:{extract_async_profiler(directory)}=start,nativemem=256k,quiet,file=profile.jfr"
    monitors = {BASELINE: ("off", []), "native=on": ("on", []), "async-profiler nativemem": ("off", [profiler])}
    wrapper = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with contextlib.ExitStack() as stack:
        jvms = []
        for index, (name, (mode, flags)) in enumerate(list(monitors.items()) * JVMS_PER_MONITOR):
            (jvm_directory := directory / f"{arguments[0]}-{index}").mkdir()
            jvm = Jvm(
                jvm_directory,
                *arguments,
                flags=["-Xmx64m", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=.", *flags],
                options="native=off",
                classpath=list_jars("rocksdb"),
                wrapper=wrapper,
            )
            stack.enter_context(jvm).expect("READY")
            run_cli("attach", jvm.pid, f"native={mode}")
            time_batch(jvm)
            jvms.append((name, jvm))
        rounds = []
        for _ in range(round_count):
            rounds.append(dict.fromkeys(monitors, 0.0))
            for name, jvm in random.sample(jvms, len(jvms)):
                rounds[-1][name] += time_batch(jvm) / JVMS_PER_MONITOR
    rows = []
    for name in monitors:
        overheads = [100 * (seconds[name] / seconds[BASELINE] - 1) for seconds in rounds]
        low, median, high = statistics.quantiles(overheads)
        millis = 1000 * statistics.median(seconds[name] for seconds in rounds)
        rows.append([name, f"{millis:.2f}", f"{median:+.1f}", f"{0.93 * (high - low) / round_count**0.5:.1f}"])
    return rows


def run(directory: Path) -> None:
    header = ["", "CPU, ms", "Median overhead, %", "Its standard error"]
    rows = measure_rows(directory, ["agent.NativeHookScenarios", str(TEST_APPS)], time_malloc_loop, 25)
    print_table("A million calls each of malloc and free, 16 to 264 bytes", header, rows)
    rows = measure_rows(directory, ["agent.RocksDbWorkload"], time_rocksdb_batch, 100)
    print_table("RocksDB: 5,000 writes and 5,000 reads", header, rows)
