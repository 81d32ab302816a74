"""Help, exit statuses, color and shell completion."""

import os
import pty
import re
import shlex
import subprocess

import pytest

from harness.cli import run_cli
from harness.paths import CLI, ROOT
from harness.process import TIMEOUT_SECONDS

COMMANDS = ["ps", "stat", "threads", "flags", "attach", "gc", "events", "heap", "report", "completion"]
UNUSED_PID = 2**22 + 1


def test_every_command_has_examples_and_documentation():
    manual = (ROOT / "docs/cli.md").read_text()
    overview = run_cli().stdout
    for command in COMMANDS:
        text = run_cli(command, "--help").stdout
        assert text == run_cli("help", command).stdout
        assert re.search(f"^  {command} ", overview, re.MULTILINE)
        assert f"jvmwatch {command}" in text.split("Examples:")[1]
        assert f"jvmwatch {command}" in manual
        assert all(option in manual for option in re.findall(r"--\w+", text.split("Examples:")[0]))
    assert "`on_oom`" in run_cli("attach", UNUSED_PID, "help").stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("statt", 2, "'statt' is not a command"),
        ("stat", 2, "PID is required"),
        ("stat java", 2, "'java' is not a process id"),
        ("threads 0", 2, "'0' is not a process id"),
        (f"stat {UNUSED_PID} soon", 2, "'soon' is not an interval"),
        (f"stat {UNUSED_PID} nan", 2, "not an interval"),
        (f"stat {UNUSED_PID} 1s 0", 2, "not a count"),
        (f"attach {UNUSED_PID} keep=lots", 2, "not a size"),
        (f"STAT ' 0{UNUSED_PID}'", 1, f"there is no process {UNUSED_PID}"),
        ("gc /nonexistent", 1, "/nonexistent"),
    ],
)
def test_invalid_arguments_report_cause(line, status, message):
    result = run_cli(*shlex.split(line), expected_status=status)
    assert message in result.stderr
    assert not result.stdout


def test_color_is_used_only_on_terminal():
    def run_ps_on_terminal(**env):
        master_fd, slave_fd = pty.openpty()
        with open(master_fd, "rb", 0) as screen, open(slave_fd, "wb") as terminal:
            subprocess.run(
                [CLI, "ps"], stdout=terminal, env={"TERM": "xterm", **env}, check=True, timeout=TIMEOUT_SECONDS
            )
            return screen.read(4096)

    assert b"\x1b[1m" in run_ps_on_terminal()
    assert b"\x1b" not in run_ps_on_terminal(NO_COLOR="1")
    assert "\x1b" not in run_cli("ps").stdout


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_offers_commands_options_and_pids(launch_jvm, shell, tmp_path):
    def get_completions(line):
        words = line.split(" ")
        script = {
            "bash": f"""source <(jvmwatch completion bash); COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
                _jvmwatch; echo "${{COMPREPLY[@]}}" """,
            "zsh": f"""source <(jvmwatch completion zsh); words=({shlex.join(words)}) CURRENT={len(words)}
                compadd() {{ echo $matches; }}; _default() {{ }}; compset() {{ }}; eval $_comps[jvmwatch]""",
            "fish": f"jvmwatch completion fish | source; complete -C {shlex.quote(line)}",
        }[shell]
        env = {"PATH": f"{CLI.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
        return subprocess.run(
            [shell, "-c", script], env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        ).stdout

    jvm = launch_jvm("common.Idle", options=None)
    jvm.expect("READY")
    assert "threads" in get_completions("jvmwatch thr").split()
    assert "--gcutil" in get_completions("jvmwatch stat --gcu").split()
    assert str(jvm.pid) in get_completions("jvmwatch flags ").split()
