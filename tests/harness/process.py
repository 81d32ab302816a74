"""A child process with pattern matching on its output. Every wait has a timeout."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Self

TIMEOUT_SECONDS = float(os.environ.get("JVMWATCH_TEST_TIMEOUT", "90"))

# Background jobs and nohup ignore these signals. Children would inherit SIG_IGN, which -Xcheck:jni reports.
for signal_number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(signal_number) == signal.SIG_IGN:
        signal.signal(signal_number, lambda *_: None)  # Unlike SIG_IGN, a handler is reset by exec.


def wait_until[T](
    predicate: Callable[[], T | None],
    description: str = "the condition",
    timeout: float = TIMEOUT_SECONDS,
    interval: float = 0.05,
) -> T:
    """Polls `predicate` every `interval` s and returns its first truthy result, or raises after `timeout` s."""
    end = time.monotonic() + timeout
    while not (result := predicate()):
        if time.monotonic() > end:
            raise TimeoutError(f"timed out after {timeout} s waiting for {description}")
        time.sleep(interval)
    return result


def run_command(*command: str | Path) -> str:
    """Runs `command`, asserts that its exit status is 0, and returns its stdout."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, f"{command[0]}: exit status {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


class OutputReader:
    """Collects the lines of one stream. `expect` consumes them in order; `text` includes consumed lines."""

    def __init__(self, stream: IO[bytes] | None) -> None:
        self.lines: list[str] = []
        self._next_index = 0
        self._is_closed = False
        self._changed = threading.Condition()
        self.reader = threading.Thread(target=self._read, args=[stream], daemon=True)
        self.reader.start()

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                with self._changed:
                    self.lines.append(line.decode(errors="replace").removesuffix("\n"))
                    self._changed.notify_all()
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def expect(self, pattern: str, timeout: float = TIMEOUT_SECONDS) -> re.Match[str] | None:
        end = time.monotonic() + timeout
        with self._changed:
            while self._changed.wait_for(
                lambda: self._next_index < len(self.lines) or self._is_closed, end - time.monotonic()
            ):
                if self._next_index == len(self.lines):
                    break
                self._next_index += 1
                if match := re.search(pattern, self.lines[self._next_index - 1]):
                    return match
        return None


class Process:
    def __init__(self, command: Sequence[str | Path], directory: Path, env: Mapping[str, str] | None = None) -> None:
        self.directory = directory
        pipe = subprocess.PIPE
        self.popen = subprocess.Popen(
            command,
            cwd=directory,
            env={**os.environ, **(env or {})},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            process_group=0,
        )
        self.pid = self.popen.pid
        self.stdout = OutputReader(self.popen.stdout)
        self.stderr = OutputReader(self.popen.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def expect(
        self, pattern: str, stream: OutputReader | None = None, timeout: float = TIMEOUT_SECONDS
    ) -> re.Match[str]:
        """Waits for the next line of `stream` (default: stdout) that matches `pattern`."""
        if match := (stream or self.stdout).expect(pattern, timeout):
            return match
        output = f"stdout:\n{self.stdout.text[-3000:]}\nstderr:\n{self.stderr.text[-3000:]}"
        raise AssertionError(f"no line matched {pattern!r} (exit status {self.popen.poll()})\n{output}")

    def wait_for_stderr(self, text: str) -> None:
        """Waits until stderr contains `text`. Unlike `expect`, this also matches consumed lines."""
        wait_until(lambda: text in self.stderr.text, f"{text!r} on stderr")

    def send_line(self, line: str = "") -> None:
        assert self.popen.stdin
        self.popen.stdin.write(line.encode() + b"\n")
        self.popen.stdin.flush()

    def wait(self, timeout: float = TIMEOUT_SECONDS) -> int:
        status = self.popen.wait(timeout)
        self.stdout.reader.join(timeout)
        self.stderr.reader.join(timeout)
        return status

    def shut_down(self) -> int:
        """Closes stdin, which terminates a test application, and returns the exit status."""
        assert self.popen.stdin
        with contextlib.suppress(BrokenPipeError):
            self.popen.stdin.close()
        return self.wait()

    def kill(self) -> None:
        """Sends SIGKILL to the process group and waits for the process to exit."""
        if self.popen.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.shut_down()
