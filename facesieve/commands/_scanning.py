"""The options that make a `Scanner`, shared by `scan`, `worker` and `integrate`."""

import argparse
from typing import Any

from facesieve.commands._detection import (
    add_detection_options,
    add_matching_options,
    detection_keywords,
)

_RUN_OPTIONS = ("target", "workers", "fps", "carve", "skip_hashes", "timeout", "max_memory", "ray")


def add_scanner_options(
    parser: argparse.ArgumentParser, carve: bool = True
) -> argparse._ArgumentGroup:
    """Gives the group of options about the machine. A host tool does its own carving."""
    parser.add_argument(
        "--skip-hashes",
        action="append",
        metavar="FILE",
        help="known files, as text, CSV, NSRL RDSv3, Project VIC or EnCase; may be repeated",
    )
    parser.add_argument(
        "--fps", type=float, help="frames to scan in each second of video (default: 1)"
    )
    parser.add_argument(
        "--carve",
        action=argparse.BooleanOptionalAction,
        default=carve,
        help="look for pictures inside other files and in a disk's free space "
        f"(default: {'on' if carve else 'off'})",
    )
    add_detection_options(parser)
    add_matching_options(parser)
    machine = parser.add_argument_group("machine")
    machine.add_argument(
        "--target", metavar="NAME", help="take the back end, precision and cores from a target"
    )
    machine.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: one for each usable core)"
    )
    machine.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="give up on a file that makes no progress for this long (default: 120)",
    )
    machine.add_argument(
        "--max-memory", type=float, metavar="GIB", help="for each worker (default: 6)"
    )
    return machine


def scanner_keywords(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name, None) for name in _RUN_OPTIONS}
    return detection_keywords(args) | {name: v for name, v in given.items() if v is not None}
