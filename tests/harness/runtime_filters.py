"""Predicates for @pytest.mark.only."""

from harness.jdks import COLLECTORS, Runtime

# The oldest supported JDK, two later LTS releases and the newest release.
REPRESENTATIVE_VERSIONS = (8, 17, 25, max(COLLECTORS))


def is_representative(runtime: Runtime) -> bool:
    """Selects a subset of the matrix, for tests that are too slow to run on every JDK."""
    return runtime.jdk.version in REPRESENTATIVE_VERSIONS
