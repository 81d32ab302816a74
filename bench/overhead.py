"""Each monitor's overhead on an application under load."""

import contextlib
import os
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from harness.jdks import Jdk, Runtime, get_jdk
from harness.jvm import Jvm
from monitors import (
    EMPTY_AGENT,
    JVMWATCH,
    NO_AGENT,
    Monitor,
    create_peers,
    format_with_spread,
    print_table,
    read_cpu_seconds,
)
from workloads import (
    LATENCY,
    TIME,
    Costs,
    Workload,
    create_platform_thread_workloads,
    create_workload,
    run_round,
    start_application,
)

PAIRS = int(os.environ.get("BENCH_PAIRS", "4"))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
SIZES = (10, 1)
CPU = "CPU time"

Overheads = dict[tuple[int, str], list[float]]  # (size, cost kind): overhead in percent per round


def measure_alternating(workload: Workload, monitors: Sequence[Monitor]) -> list[Overheads]:
    """Returns each monitor's overhead relative to `monitors[0]`. Warm JVMs alternate, so noise affects all equally."""
    with contextlib.ExitStack() as stack:
        jvms = [stack.enter_context(workload.start(monitor)) for monitor in monitors]
        previous_cpu_seconds = dict.fromkeys(jvms, 0.0)

        def measure_round(jvm: Jvm, size: int) -> Costs:
            costs, units = workload.run_round(jvm, size)
            # Measured from the end of the previous round, to include work that a monitor defers.
            before, previous_cpu_seconds[jvm] = previous_cpu_seconds[jvm], read_cpu_seconds(jvm)
            return {CPU: (previous_cpu_seconds[jvm] - before) / units, **costs}

        overheads: list[Overheads] = [{} for _ in jvms[1:]]
        for size in SIZES:
            for round_index in range(-workload.warm_up_rounds if size == SIZES[0] else -1, ROUNDS):
                base, *others = (measure_round(jvm, size) for jvm in jvms)
                for percents, costs in zip(overheads, others, strict=True):
                    for kind in costs if round_index >= 0 else []:
                        percents.setdefault((size, kind), []).append(100 * (costs[kind] / base[kind] - 1))
        return overheads


def format_pair_spread(pairs: Sequence[Overheads], key: tuple[int, str]) -> str:
    """Variance between JVMs exceeds variance between rounds, so the spread is computed across pairs."""
    return format_with_spread([statistics.median(overheads[key]) for overheads in pairs])


def print_workloads(directory: Path) -> None:
    others = create_peers(directory)
    tables: dict[str, list[list[str]]] = {CPU: [], TIME: [], LATENCY: []}
    for workload in create_platform_thread_workloads(directory, get_jdk()):
        # Runs with only its baseline, because the agent shortens its sampling interval after an idle period.
        agent_overheads = [measure_alternating(workload, [NO_AGENT, JVMWATCH])[0] for _ in range(PAIRS)]
        peer_overheads = measure_alternating(workload, [NO_AGENT, *others])
        for size, kind in sorted(agent_overheads[0]):
            cells = [
                format_pair_spread(agent_overheads, (size, kind)),
                *(format_with_spread(overheads[size, kind]) for overheads in peer_overheads),
            ]
            tables[kind].append([workload.name, str(size), *cells])
    for kind, rows in tables.items():
        header = ["Workload", "Size", JVMWATCH.name, *(monitor.name for monitor in others)]
        print_table(f"{kind} added to the same work, %", header, rows)


def measure_virtual_threads(directory: Path, jdk: Jdk) -> list[list[str]]:
    """Returns table rows that average an even and an odd number of idle threads.

    That parity determines whether two carrier threads' handles share a cache line in HotSpot, which changes the elapsed
    time by about 25%.
    """

    def measure_both_parities() -> list[Overheads]:
        even, odd = (
            measure_alternating(
                create_workload(directory, "virtual-threads", jdk, [f"-DidleThreads={count}"]), monitors
            )
            for count in (0, 1)
        )
        return [
            {
                key: [statistics.geometric_mean(100 + statistics.median(case[key]) for case in cases) - 100]
                for key in cases[0]
            }
            for cases in zip(even, odd, strict=True)
        ]

    monitors = [EMPTY_AGENT, NO_AGENT, JVMWATCH]
    runs = [measure_both_parities() for _ in range(PAIRS)]
    rows = []
    for size in sorted(SIZES):
        key = (size, TIME)
        empty_over_none = [100 * (100 / (100 + without[key][0]) - 1) for without, _ in runs]
        rows.append(
            [
                str(jdk.version),
                str(size),
                format_with_spread(empty_over_none),
                format_pair_spread([agent_overheads for _, agent_overheads in runs], key),
            ]
        )
    return rows


def measure_pause_micros(directory: Path, monitor: Monitor) -> float:
    """Returns the median young pause on a nearly empty heap, from the JVM's safepoint log."""
    flags = ["-Xmx64m", "-Xmn8m", "-Xlog:safepoint:file=pauses.log"]
    with start_application(directory, "pauses", Runtime(get_jdk(), "serial"), flags, monitor) as jvm:
        run_round(jvm, 30)
    pauses = re.findall(r'"(?:Gen|Serial)CollectForAllocation".*Total: (\d+)', (directory / "pauses.log").read_text())
    return statistics.median(map(int, pauses)) / 1000


def run(directory: Path) -> None:
    print_workloads(directory)
    rows = [row for version in (21, 25) for row in measure_virtual_threads(directory, get_jdk(version))]
    header = ["JDK", "Size", "An empty agent over none", "jvmwatch over the empty agent"]
    print_table("Elapsed time added to virtual threads, %", header, rows)
    overheads = [
        measure_pause_micros(directory, JVMWATCH) - measure_pause_micros(directory, NO_AGENT) for _ in range(3)
    ]
    print(f"\nAdded to a GC pause: {format_with_spread(overheads)} µs")
