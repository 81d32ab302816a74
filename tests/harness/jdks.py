"""The supported JDKs and their collectors."""

from dataclasses import dataclass
from pathlib import Path

from harness.paths import CACHE

COLLECTOR_FLAGS = {
    "serial": ["-XX:+UseSerialGC"],
    "parallel": ["-XX:+UseParallelGC"],
    "cms": ["-XX:+UseConcMarkSweepGC"],
    "g1": ["-XX:+UseG1GC"],
    "zgc": ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"],
    "zgc_generational": ["-XX:+UseZGC", "-XX:+ZGenerational"],
    "shenandoah": ["-XX:+UseShenandoahGC"],
    "shenandoah_generational": ["-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"],
}

COLLECTORS = {
    8: ["serial", "parallel", "cms", "g1"],
    11: ["serial", "parallel", "cms", "g1", "zgc"],
    17: ["serial", "parallel", "g1", "zgc", "shenandoah"],
    21: ["serial", "parallel", "g1", "zgc", "zgc_generational", "shenandoah"],
    25: ["serial", "parallel", "g1", "zgc", "shenandoah", "shenandoah_generational"],
    26: ["serial", "parallel", "g1", "zgc", "shenandoah", "shenandoah_generational"],
    27: ["serial", "parallel", "g1", "zgc", "shenandoah", "shenandoah_generational"],
}
DEFAULT_VERSION = 25
# Shenandoah's pacing would delay an OutOfMemoryError by about 30 s.
NO_PACING = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockExperimentalVMOptions", "-XX:-ShenandoahPacing"]


@dataclass(frozen=True)
class Jdk:
    version: int
    home: Path

    def get_tool(self, name: str) -> str:
        return str(self.home / "bin" / name)


@dataclass(frozen=True)
class Runtime:
    """A JDK with one of its collectors."""

    jdk: Jdk
    collector: str = "g1"

    @property
    def flags(self) -> list[str]:
        return COLLECTOR_FLAGS[self.collector]

    @property
    def is_concurrent(self) -> bool:
        return self.collector.startswith(("zgc", "shenandoah"))

    def __str__(self) -> str:
        return f"{self.jdk.version}-{self.collector}"


def get_jdk(version: int = DEFAULT_VERSION) -> Jdk:
    return Jdk(version, (CACHE / "jdks" / str(version) / "home").resolve())


def list_jdks(is_matrix: bool) -> list[Jdk]:
    return [get_jdk(version) for version in (COLLECTORS if is_matrix else [DEFAULT_VERSION])]


def list_runtimes(is_matrix: bool) -> list[Runtime]:
    return [Runtime(jdk, collector) for jdk in list_jdks(is_matrix) for collector in COLLECTORS[jdk.version]]
