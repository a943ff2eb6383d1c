"""What `find` and `people` share."""

import argparse

from facesieve.commands._detection import add_embedder_option
from facesieve.commands._table import add_json_option
from facesieve.engine.case.leads import Sighting
from facesieve.engine.recognition.appearances import clock


def add_case_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a case file that `facesieve scan` wrote")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add_embedder_option(parser)
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: one for each usable core)"
    )
    add_json_option(parser)


def described(seen: Sighting) -> dict[str, object]:
    """An appearance for `--json`. Its times are null in a still."""
    start, end = (None if time is None else clock(time) for time in (seen.start_s, seen.end_s))
    return {
        "path": seen.path,
        "face": seen.face,
        "start": start,
        "end": end,
        "start_s": seen.start_s,
        "end_s": seen.end_s,
        "locator": seen.locator,
        "sha256": seen.sha256,
    }


def when(seen: Sighting) -> str | None:
    if seen.start_s is None or seen.end_s is None:
        return None
    return f"{clock(seen.start_s)}-{clock(seen.end_s)}"
