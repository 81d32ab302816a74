"""Only the speed tables of heap.py, which take about three minutes."""

from pathlib import Path

from heap import print_speed


def run(directory: Path) -> None:
    print_speed(directory)
