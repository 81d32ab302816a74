"""A real Prometheus server on a loopback port."""

import json
import urllib.error
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.jvm import http_get
from harness.metrics import Labels
from harness.paths import CACHE
from harness.process import Process, wait_until

PROMETHEUS = CACHE / "prometheus/usr/bin/prometheus"
PROMTOOL = CACHE / "prometheus/usr/bin/promtool"


@dataclass(frozen=True)
class Target:
    """A loopback port to scrape. Its series get the labels `job`, `instance` and `labels`."""

    port: int
    job: str = "jvm"
    instance: str = "app"
    labels: Mapping[str, str] = field(default_factory=dict)
    path: str = "/metrics"

    def build_config(self) -> dict[str, object]:
        labels = {"job": self.job, "instance": self.instance, "__metrics_path__": self.path, **self.labels}
        return {"targets": [f"127.0.0.1:{self.port}"], "labels": labels}


class Prometheus(Process):
    """Scrapes `targets` every `interval`. Target discovery takes about 5 s, so share one server between JVMs.

    `settings` is merged into the scrape configuration.
    """

    def __init__(
        self,
        directory: Path,
        targets: Sequence[Target],
        *,
        interval: str = "1s",
        flags: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        rules: Sequence[Path] = (),
        program: Path = PROMETHEUS,
    ) -> None:
        self.targets = targets
        directory.mkdir(parents=True, exist_ok=True)
        scrape = {
            "job_name": "jvms",
            "static_configs": [target.build_config() for target in targets],
            **(settings or {}),
        }
        config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "scrape_configs": [scrape],
            "rule_files": [str(path) for path in rules],
        }
        (directory / "prometheus.yml").write_text(json.dumps(config))
        required_flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address=127.0.0.1:0",
        ]
        super().__init__([program, *required_flags, *flags], directory)
        try:
            self.port = int(self.expect(r'"Listening on".* address=127\.0\.0\.1:(\d+)', self.stderr)[1])
            self.wait_for_stderr("Server is ready")
        except BaseException:
            self.kill()
            raise

    def call_api(self, path: str, **parameters: object) -> Any:
        try:
            response = http_get(f"http://127.0.0.1:{self.port}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None
        return json.loads(response)["data"]

    def query(self, expression: str, unix_time: float | None = None) -> dict[Labels, float]:
        """Returns the instant vector of `expression` at `unix_time` (default: the current time)."""
        result = self.call_api("query", query=expression, **({"time": unix_time} if unix_time else {}))["result"]
        return {frozenset(series["metric"].items()): float(series["value"][1]) for series in result}

    def query_value(self, expression: str) -> float:
        """Returns the value of `expression`, which must yield exactly one series."""
        result = self.query(expression)
        assert len(result) == 1, f"{expression} returned {result}, expected one series"
        return next(iter(result.values()))

    def wait_for_data(self, expression: str) -> dict[Labels, float]:
        return wait_until(lambda: self.query(expression), expression)

    def wait_for_scrapes(self, count: int = 1) -> None:
        """Waits until every target has `count` successful scrapes."""
        self.wait_for_data(f"count(sum_over_time(up[1h]) >= {count}) == {len(self.targets)}")
