"""Compares two sources that cannot be read at the same instant."""

import contextlib
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.process import wait_until


@dataclass(frozen=True)
class Tolerance:
    """Accepts the larger of the `relative` and `absolute` errors, but no value below `min_ratio` times the reference.

    Set `min_ratio` where `absolute` can exceed the reference value, because a constant 0 would otherwise match.
    """

    relative: float = 0
    absolute: float = 1e-6
    min_ratio: float | None = None

    def accepts(self, actual: float, reference: float) -> bool:
        if actual == reference or (math.isnan(actual) and math.isnan(reference)):
            return True
        if not math.isfinite(reference) or (self.min_ratio is not None and actual < self.min_ratio * reference):
            return False
        return abs(actual - reference) <= max(self.relative * abs(reference), self.absolute)


def find_tolerance(tolerances: Mapping[str, Tolerance], text: str) -> Tolerance:
    """Returns the tolerance of the first pattern that occurs in `text`. The default permits only rounding errors."""
    return next((value for pattern, value in tolerances.items() if re.search(pattern, text, re.S)), Tolerance())


def compare_series[K](
    actual: Mapping[K, float], reference: Mapping[K, float], get_tolerance: Callable[[K], Tolerance]
) -> dict[K, str]:
    """Describes each series that is missing from one mapping or differs by more than its tolerance."""
    return {
        key: f"{actual.get(key)} in jvmwatch, {reference.get(key)} in the reference"
        for key in actual.keys() | reference.keys()
        if key not in actual or key not in reference or not get_tolerance(key).accepts(actual[key], reference[key])
    }


def wait_until_no_differences[K](find_differences: Callable[[], Mapping[K, object]]) -> None:
    """Polls `find_differences`, and fails if any key is in every result until the timeout."""
    persistent = dict(find_differences())

    def is_resolved() -> bool:
        nonlocal persistent
        persistent = {key: value for key, value in find_differences().items() if key in persistent}
        return not persistent

    with contextlib.suppress(TimeoutError):
        wait_until(is_resolved)
    assert not persistent, "\n".join(sorted(f"{key}: {difference}" for key, difference in persistent.items()))
