"""`facesieve regress`."""

import argparse
import json
import logging
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from facesieve.commands._detection import add_detection_options, detection_keywords
from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.bench.accuracy.datasets import Sample
    from facesieve.bench.regress.history import History
    from facesieve.bench.regress.verdict import Check

log = logging.getLogger("facesieve")

STATUSES = {"passed": 0, "failed": 1, "noisy": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 passed, 1 slower or less accurate, 2 wrong use, 3 too noisy."
    reference = parser.add_mutually_exclusive_group()
    reference.add_argument(
        "--against", metavar="PYTHON", help="another build's interpreter or virtual environment"
    )
    reference.add_argument(
        "--accept", action="store_true", help="store this build as the baseline from now on"
    )
    parser.add_argument("--dataset", metavar="DIR", help="labelled images, for a truer F1")
    parser.add_argument("--history", type=Path, metavar="DIR", help="default: in the data folder")
    parser.add_argument("--label", default="", help="a name for this run, such as its commit")
    parser.add_argument("--junit", metavar="FILE", help="write JUnit XML")
    parser.add_argument("--trend", metavar="FILE", help="write the history as an HTML page")
    add_json_option(parser)
    add_detection_options(parser)


def run(args: argparse.Namespace) -> int:
    import tempfile

    import msgspec

    from facesieve.bench.accuracy.datasets import load_dataset
    from facesieve.bench.regress import reports
    from facesieve.bench.regress.history import History
    from facesieve.bench.regress.latency import write_workload
    from facesieve.bench.regress.verdict import outcome_of
    from facesieve.engine.files.outputs import check_output, open_output
    from facesieve.engine.recipe import prepare
    from facesieve.export.folders import data_folder
    from facesieve.profiles.machine import this_machine

    for path, start in ((args.junit, reports.JUNIT_START), (args.trend, reports.PAGE_START)):
        if path:
            check_output(path, [], lambda head: head.startswith(start))  # noqa: B023
    other = args.against and _interpreter(args.against)
    dataset = load_dataset(args.dataset) if args.dataset else []
    # Other defaults stay open, since a changed default is a change of speed like any other.
    settings = Settings(**detection_keywords(args))
    recipe = prepare(settings)
    settings = msgspec.structs.replace(settings, detector=recipe.settings.detector)
    machine = this_machine(recipe.device)
    history = History(args.history or data_folder() / "latency", machine, settings, dataset)
    with tempfile.TemporaryDirectory() as folder:
        checks = _check(args, history, other, settings, dataset or write_workload(Path(folder)))

    if args.junit:
        with open_output(args.junit) as file:
            file.write(reports.junit(checks))
    if args.trend:
        with open_output(args.trend) as file:
            file.write(reports.trend_page(history.entries, f"{recipe.card.name} on {machine}"))
    outcome, rows = outcome_of(checks), msgspec.to_builtins(checks)
    if args.json:
        print(
            json.dumps(
                {"outcome": outcome, "checks": rows, "history": str(history.folder)}, indent=2
            )
        )
    else:
        print_table(rows)
    if outcome == "failed":
        log.error("regressed in: %s", ", ".join(c.name for c in checks if c.outcome == outcome))
    elif outcome == "noisy":
        log.warning("this machine is too noisy to tell; run again when it is idle")
    return STATUSES[outcome]


def _check(
    args: argparse.Namespace,
    history: "History",
    other: str | None,
    settings: Settings,
    samples: list["Sample"],
) -> list["Check"]:
    """Measure, rerun if that did not pass, and add the result to the history."""
    from facesieve.bench.regress import verdict
    from facesieve.bench.regress.history import PastCheck
    from facesieve.bench.regress.latency import Latency, measure
    from facesieve.bench.regress.verdict import Check

    stored = None if other or args.accept else history.baseline()

    def attempt() -> tuple[Latency, list[Check]]:
        current, *others = measure([None, other] if other else [None], settings, samples)
        if others or stored:
            baseline = stored.latency if stored else others[0]
            return current, verdict.compare(baseline, current, interleaved=not stored)
        if verdict.is_busy(current):
            return current, [Check("baseline", "noisy", "not stored: the machine is busy")]
        return current, [Check("baseline", "passed", "stored, for later runs to compare with")]

    current, checks = attempt()
    if verdict.outcome_of(checks) != "passed":
        current, rerun = attempt()
        checks = verdict.confirmed(checks, rerun)
    is_baseline = not (other or stored) and verdict.outcome_of(checks) == "passed"
    if other or stored:
        earlier = [e.latency for e in history.since_baseline() if e.outcome == "passed"]
        checks.append(verdict.drift([*earlier, current]))
    outcome = verdict.outcome_of(checks)
    history.add(
        PastCheck(label=args.label, is_baseline=is_baseline, outcome=outcome, latency=current)
    )
    return checks


def _interpreter(name: str) -> str:
    """Links are not followed: a virtual environment's python is a link out of it."""
    for candidate in (
        name,
        os.path.join(name, "bin", "python"),
        os.path.join(name, "Scripts", "python.exe"),
    ):
        if found := shutil.which(candidate):
            if Path(found).stem == "facesieve":
                return _interpreter(str(Path(found).absolute().parents[1]))
            return os.path.abspath(found)
    raise ConfigError(f"{name} is neither a Python interpreter nor a virtual environment")
