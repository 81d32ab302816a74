"""Runs the corpus, and prints the outcome of each case and the totals."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus.case import Case, list_case_names, load_case
from corpus.runner import run_case
from corpus.scoring import Outcome, Score
from harness.paths import AGENT

MIN_IDENTIFIED_PERCENT = 90


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/test-corpus", description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cases to run at a time (default: 1)")
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="keep each case's output and reports there")
    parser.add_argument("--without-agent", action="store_true", help="check only that each case runs as defined")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="names in tests/corpus/cases (default: all)")
    arguments = parser.parse_args()
    arguments.cases = sorted(set(arguments.cases)) or list_case_names()
    if unknown_names := set(arguments.cases) - set(list_case_names()):
        parser.error(f"unknown cases: {', '.join(sorted(unknown_names))}")
    if arguments.jobs < 1:
        parser.error(f"--jobs is {arguments.jobs}; expected at least 1")
    if arguments.keep and (names := [name for name in arguments.cases if (arguments.keep / name).exists()]):
        parser.error(f"{arguments.keep / names[0]} exists; pass another directory to --keep")
    if not arguments.without_agent and not AGENT.exists():
        parser.error(f"{AGENT} does not exist; run scripts/build")
    return arguments


def print_totals(results: list[tuple[Case, Score]]) -> bool:
    """Returns whether the totals meet the accuracy goals."""
    failures = [score for case, score in results if case.expected]
    controls = [score for case, score in results if not case.expected]
    identified_count = sum(score.is_identified for score in failures)
    wrong_count = sum(score.outcome == Outcome.WRONG and score.has_high_confidence for _, score in results)
    alarm_count = sum(score.outcome == Outcome.WRONG for score in controls)
    print(f"failures with the right resource, verdict and first suspect: {identified_count} of {len(failures)}")
    print(f"wrong answers with high confidence: {wrong_count}")
    print(f"healthy controls with an alarm: {alarm_count} of {len(controls)}")
    return identified_count * 100 >= MIN_IDENTIFIED_PERCENT * len(failures) and wrong_count == alarm_count == 0


def main() -> int:
    arguments = parse_arguments()
    cases = [load_case(name) for name in arguments.cases]
    with tempfile.TemporaryDirectory() as temporary_directory, ThreadPoolExecutor(arguments.jobs) as executor:

        def run_and_print(case: Case) -> tuple[Case, Score]:
            directory = Path(arguments.keep or temporary_directory, case.name).resolve()
            directory.mkdir(parents=True)
            score, seconds = run_case(case, directory, has_agent=not arguments.without_agent)
            confidence = ", high confidence" if score.outcome == Outcome.WRONG and score.has_high_confidence else ""
            fields = [f"{case.name}: {score.outcome}{confidence} ({seconds:.0f} s)", *score.differences]
            print("; ".join(fields) + "\n", end="", flush=True)
            return case, score

        results = list(executor.map(run_and_print, cases))
    meets_goals = arguments.without_agent or print_totals(results)
    invalid_count = sum(score.outcome == Outcome.INVALID for _, score in results)
    print(f"cases that did not run as defined: {invalid_count} of {len(results)}")
    return 0 if meets_goals and invalid_count == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
