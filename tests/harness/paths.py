"""The paths of build outputs and cached dependencies."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
# JVMWATCH_PREFIX names an installed or unpacked copy to test instead of the build.
PREFIX = os.environ.get("JVMWATCH_PREFIX")
AGENT = Path(PREFIX, "lib/libjvmwatch.so") if PREFIX else BUILD / "libjvmwatch.so"
CLI = Path(PREFIX, "bin/jvmwatch") if PREFIX else BUILD / "jvmwatch"
TEST_APPS = BUILD / "test-apps"
CLASSES = TEST_APPS / "classes"
CACHE = Path(os.environ.get("JVMWATCH_CACHE", Path.home() / ".cache/jvmwatch"))


def list_jars(name: str) -> list[Path]:
    """Returns the jars for the line `name` of a jars.txt."""
    paths = sorted((CACHE / "jars" / name).glob("*.jar"))
    if not paths:
        raise FileNotFoundError(f"no jars for {name}: scripts/test and scripts/bench fetch them")
    return paths
