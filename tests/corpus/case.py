"""The definition of a case, as read from its case.toml. README.md describes the keys."""

import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

CORPUS_DIRECTORY = Path(__file__).resolve().parent
CASES_DIRECTORY = CORPUS_DIRECTORY / "cases"


class Mode(StrEnum):
    EXIT = "exit"
    CAUGHT = "caught"
    REQUEST = "request"
    HEALTHY = "healthy"


@dataclass(frozen=True)
class Expected:
    resource: str
    verdicts: list[str]
    holder: str | None = None
    suspect: str | None = None
    application_frame: str | None = None
    explanation: str | None = None


@dataclass(frozen=True)
class Case:
    directory: Path
    summary: str
    mode: Mode
    expected: Expected | None
    source: str | None = None
    output: str = ""
    dependencies: list[str] = field(default_factory=list)
    jdk: int = 25
    collector: str = "g1"
    flags: list[str] = field(default_factory=list)
    limits: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.directory.name


def list_case_names() -> list[str]:
    return sorted(path.parent.name for path in CASES_DIRECTORY.glob("*/case.toml"))


def load_case(name: str) -> Case:
    directory = CASES_DIRECTORY / name
    values = tomllib.loads((directory / "case.toml").read_text())
    mode = Mode(values.pop("mode"))
    if mode != Mode.HEALTHY and (missing_keys := {"source", "output", "expected"} - values.keys()):
        raise ValueError(f"{name}: mode {mode} requires the keys {sorted(missing_keys)}")
    expected = None if mode == Mode.HEALTHY else Expected(**values.pop("expected"))
    return Case(directory, mode=mode, expected=expected, **values)
