"""The JVM launcher for all tests and benchmarks."""

import re
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from harness.jdks import Jdk, Runtime, get_jdk
from harness.metrics import Metrics
from harness.paths import AGENT, CLASSES
from harness.process import TIMEOUT_SECONDS, Process, wait_until

DIRECT_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http_get(url: str, headers: Mapping[str, str] | None = None) -> bytes:
    request = urllib.request.Request(url, headers=dict(headers or {}))
    with DIRECT_OPENER.open(request, timeout=TIMEOUT_SECONDS) as response:
        return bytes(response.read())


class Jvm(Process):
    """A JVM that runs in `directory`. Its agent listens on a free loopback port and records to `output_directory`.

    `options` is appended to the agent's options; None omits the agent. `wrapper` is a prefix for the java command.
    """

    def __init__(
        self,
        directory: Path,
        main_class: str,
        *arguments: object,
        runtime: Runtime | Jdk | None = None,
        flags: Sequence[str] = (),
        options: str | None = "",
        classpath: Sequence[Path] = (),
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
    ) -> None:
        self.runtime = runtime if isinstance(runtime, Runtime) else Runtime(runtime or get_jdk())
        self.output_directory = directory / "output"
        self.agent_options = f"listen=127.0.0.1:0,dir={self.output_directory},{options or ''}"
        agent_flags = [] if options is None else [f"-agentpath:{AGENT}={self.agent_options}"]
        path = ":".join(map(str, [CLASSES, *classpath]))
        java = [self.runtime.jdk.get_tool("java"), *self.runtime.flags, *agent_flags, *flags, "-cp", path]
        super().__init__([*wrapper, *java, main_class, *map(str, arguments)], directory, env)

    @cached_property
    def port(self) -> int:
        pattern = r'(?:jvmwatch: |"message":")serving https?://\S+:(\d+)/metrics'
        return int((re.search(pattern, self.stderr.text) or self.expect(pattern, self.stderr))[1])

    def http_get(self, path: str = "/metrics", headers: Mapping[str, str] | None = None) -> bytes:
        return http_get(f"http://127.0.0.1:{self.port}{path}", headers)

    def scrape(self) -> Metrics:
        return Metrics(self.http_get().decode())

    def scrape_until(self, predicate: Callable[[Metrics], object], timeout: float = TIMEOUT_SECONDS) -> Metrics:
        return wait_until(
            lambda: metrics if predicate(metrics := self.scrape()) else None,
            "the metrics to satisfy the predicate",
            timeout,
        )

    @property
    def agent_log_lines(self) -> list[str]:
        """The agent's stderr lines, excluding the listen address."""
        return [line for line in self.stderr.lines if line.startswith("jvmwatch: ") and "serving http" not in line]

    @property
    def stdout_lines(self) -> list[str]:
        """Stdout, excluding the warning that the JDK 8 launcher causes under -Xcheck:jni."""
        lines = self.stdout.lines
        return lines[1:] if self.runtime.jdk.version == 8 and lines[0].endswith("CallStaticObjectMethod") else lines
