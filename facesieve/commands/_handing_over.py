"""The options that `report` and `extract` share, besides those that choose records."""

import argparse
from typing import Any

_DETAILS = ("case_number", "exhibit", "examiner")


def add_handover_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="processes that read the evidence (default: one for each usable core)",
    )
    group = parser.add_argument_group("heading", "These are stated in the output.")
    for name in _DETAILS:
        group.add_argument(f"--{name.replace('_', '-')}", metavar="TEXT")


def handover_keywords(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in (*_DETAILS, "workers")} | {"progress": True}
