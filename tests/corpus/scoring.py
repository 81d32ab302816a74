"""Compares reports and metrics with the labels of a case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from corpus.case import Expected
from harness.metrics import Metrics

type Report = dict[str, Any]

UNDECIDED_VERDICTS = ("INCONCLUSIVE", "UNKNOWN")


class Outcome(StrEnum):
    RIGHT = "right"
    PARTLY_RIGHT = "partly right"
    WRONG = "wrong"
    SILENT = "silent"
    VALID = "valid"
    INVALID = "invalid"  # The case did not run as defined, so it has no score.


@dataclass(frozen=True)
class Score:
    outcome: Outcome
    differences: list[str] = field(default_factory=list)
    is_identified: bool = False  # The resource, the verdict and the first suspect are all right.
    has_high_confidence: bool = False


def get_enum(report: Report, name: str) -> str:
    return str(report.get(name, "UNKNOWN")).removeprefix(f"{name.upper()}_")


def extract_strings(value: Any, frames_only: bool = False) -> Iterator[str]:
    """Yields each stack frame in `value` as "class.method" and, unless `frames_only`, each other string."""
    if isinstance(value, dict) and "method" in value:
        yield f"{value.get('class_name', '')}.{value['method']}"
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from extract_strings(child, frames_only)
    elif isinstance(value, str) and not frames_only:
        yield value


def has_match(pattern: str, value: Any, frames_only: bool = False) -> bool:
    return any(re.search(pattern, text) for text in extract_strings(value, frames_only))


def score_failure(expected: Expected, report: Report) -> Score:
    """A report is wrong if it contradicts a label, and partly right if it only omits something."""
    resource, verdict = get_enum(report, "resource"), get_enum(report, "verdict")
    is_undecided = verdict in UNDECIDED_VERDICTS
    is_state_file = get_enum(report, "trigger") == "PERIODIC"
    if (is_undecided and resource != expected.resource) or (verdict == "HEALTHY" and is_state_file):
        return Score(Outcome.SILENT, [f"{resource} {verdict}: {report.get('headline')}"])

    contradictions: list[str] = []
    omissions: list[str] = []
    if resource != expected.resource:
        contradictions.append(f"resource {resource}, expected {expected.resource}")
    if verdict not in expected.verdicts:
        message = f"verdict {verdict}, expected {' or '.join(expected.verdicts)}"
        (omissions if is_undecided else contradictions).append(message)
    suspect = report.get("suspects", [{}])[0]
    holder = suspect.get("holder", "")
    for pattern, scope in (expected.holder, holder), (expected.suspect, suspect):
        if pattern and not has_match(pattern, scope):
            message = f"first suspect {holder or suspect.get('summary')!r}, expected /{pattern}/"
            (contradictions if scope else omissions).append(message)
    is_identified = not contradictions and not omissions

    if pattern := expected.application_frame:
        path = [step.get("name", "") for step in suspect.get("path", [])]
        if not (has_match(pattern, [suspect, report.get("failure")], frames_only=True) or has_match(pattern, path)):
            omissions.append(f"no frame matches /{pattern}/")
            # Where nothing is retained, as for an oversized request, the frame is the suspect.
            is_identified &= bool(expected.holder or expected.suspect)
    sentences = [report.get(name) for name in ("headline", "evidence", "advice", "limit")]
    if expected.explanation and not has_match(expected.explanation, sentences):
        omissions.append(f"no explanation matches /{expected.explanation}/")

    outcome = Outcome.WRONG if contradictions else Outcome.PARTLY_RIGHT if omissions else Outcome.RIGHT
    return Score(outcome, contradictions + omissions, is_identified, get_enum(report, "confidence") == "HIGH")


def find_alarms(metrics: Metrics) -> list[str]:
    flags = ["jvmwatch_leak_suspected", "jvmwatch_gc_thrashing", "jvmwatch_reports_total"]
    forecast = "jvmwatch_heap_exhaustion_seconds"
    return [name for name in flags if metrics.get_sum(name) > 0] + ([forecast] if forecast in metrics else [])


def score_control(alarms: list[str], reports: dict[str, Report]) -> Score:
    """`reports` maps each phase to the report that was requested in it."""
    differences = list(alarms)
    has_high_confidence = False
    for phase, report in reports.items():
        if (verdict := get_enum(report, "verdict")) not in ("HEALTHY", "INCONCLUSIVE"):
            differences.append(f"{get_enum(report, 'resource')} {verdict} during {phase}")
            has_high_confidence |= get_enum(report, "confidence") == "HIGH"
    return Score(Outcome.WRONG if differences else Outcome.RIGHT, differences, has_high_confidence=has_high_confidence)
