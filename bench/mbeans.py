"""The cost of a scrape of a Kafka broker's MBeans, beside jmx_exporter's collector in the same JVM.

MBEANS_CONFIG selects another configuration, and MBEANS_PARTITIONS other partition counts. With MBEANS_DASHBOARD, the
queries of that Grafana dashboard are compared too.
"""

import contextlib
import json
import os
import re
import statistics
import threading
from collections import defaultdict
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.dashboards import find_expressions, substitute_variables
from harness.jmx_collector import (
    CONFIGS,
    list_mbean_series,
    run_collector_command,
    scrape_collector,
    start_server,
    wait_until_equal_to_collector,
)
from harness.jvm import Jvm
from harness.prometheus import Prometheus, Target
from monitors import print_table

SERVER_TIMEOUT_SECONDS = 900
MIB = 1 << 20


def read_agent_cost(jvm: Jvm) -> tuple[int, int]:
    """Returns the CPU nanoseconds of the threads that serve a scrape, and the bytes that they have allocated."""
    nanos = 0
    for task in Path(f"/proc/{jvm.pid}/task").iterdir():
        with contextlib.suppress(OSError):
            if (task / "comm").read_text().strip() in ("jvmwatch-mbeans", "jvmwatch-http"):
                nanos += int((task / "schedstat").read_text().split()[0])
    return nanos, int(run_collector_command(jvm, "allocated"))


def measure_agent(jvm: Jvm, headers: dict[str, str]) -> list[int]:
    before = read_agent_cost(jvm)
    jvm.http_get(headers=headers)
    return [end - start for start, end in zip(before, read_agent_cost(jvm), strict=True)]


def measure_collector(jvm: Jvm, config: Path) -> list[int]:
    cost = run_collector_command(jvm, "collect", config, os.devnull, timeout=SERVER_TIMEOUT_SECONDS)
    return list(map(int, cost.split()))


def compare_dashboard(jvm: Jvm, config: Path, dashboard: Path) -> None:
    """Prometheus scrapes the agent and a saved scrape of the collector. JVM metrics are not the collector's."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str(jvm.directory / "reference.txt")

        def log_message(self, format: str, *args: object) -> None:
            pass

    scrape_collector(jvm, config)
    expressions = {
        text for text in find_expressions(json.loads(dashboard.read_text())) if re.search(r"\bkafka_\w+{", text)
    }
    labels = {name: "x" for text in expressions for name in re.findall(r'(\w+)=~?"[^"]*\$', text)}
    labels = {name: value for name, value in labels.items() if name not in ("topic", "partition")}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        results = []
        for port in (server.server_port, jvm.port):
            with Prometheus(jvm.directory / str(port), [Target(port, labels=labels)], interval="3s") as prometheus:
                prometheus.wait_for_scrapes(2)
                variables: dict[str, str] = defaultdict(lambda: ".*")
                queries = (re.sub(r'=~?"[^"]*\$[^"]*"', '=~".*"', text) for text in sorted(expressions))
                results.append([prometheus.query(substitute_variables(text, variables)).keys() for text in queries])
        server.shutdown()
    equal_count = sum(expected == actual for expected, actual in zip(*results, strict=True))
    print(f"\n{equal_count} of {len(expressions)} queries give the same series; {sum(map(bool, results[0]))} have data")


def run(directory: Path) -> None:
    config = Path(os.environ.get("MBEANS_CONFIG", CONFIGS / "kafka.yml")).resolve()
    cached_config = directory / "cached.yml"
    cached_config.write_text(re.sub(r"(?m)^( *)- (?=pattern)", r"\1- cache: true\n\1  ", config.read_text()))
    for partition_count in map(int, os.environ.get("MBEANS_PARTITIONS", "1000 15000").split()):
        (server_directory := directory / str(partition_count)).mkdir()
        settings = {"options": f"mbeans={config}", "flags": ["-Xms3g", "-Xmx3g"], "timeout": SERVER_TIMEOUT_SECONDS}
        with start_server(server_directory, "kafka", partition_count, **settings) as jvm:  # type: ignore[arg-type]
            series_count = len(list_mbean_series(wait_until_equal_to_collector(jvm, config, SERVER_TIMEOUT_SECONDS)))
            costs = defaultdict(list)
            for _ in range(max(3, 10_000 // partition_count)):
                costs["jmx_exporter, without formatting"].append(measure_collector(jvm, config))
                costs["The same with `cache: true`"].append(measure_collector(jvm, cached_config))
                costs["jvmwatch, whole scrape"].append(measure_agent(jvm, {}))
                costs["The same with gzip"].append(measure_agent(jvm, {"Accept-Encoding": "gzip"}))
            rows = []
            for name, samples in costs.items():
                nanos, size = map(statistics.median, zip(*samples[len(samples) // 3 :], strict=True))
                rows.append([name, f"{nanos / 1e6:,.0f} ms", f"{size / MIB:,.1f} MiB"])
            print_table(f"{partition_count:,} partitions, {series_count:,} series", ["", "CPU", "Allocated"], rows)
            if dashboard := os.environ.get("MBEANS_DASHBOARD"):
                compare_dashboard(jvm, config, Path(dashboard))
