"""The options that say how faces are looked for, shared by every command that detects."""

import argparse
from typing import Any

from facesieve.engine.settings import (
    BACKENDS,
    DEFAULT_BACKEND,
    DEFAULT_MAX_SIDE,
    PRECISIONS,
    Settings,
)

REFERENCE_HELP = (
    "a photo, or a folder of photos of one person; PHOTO#N, PHOTO#largest or PHOTO#central "
    "chooses among several faces, numbered from the left, from 0"
)


def add_detection_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("detection")
    group.add_argument(
        "--detector",
        metavar="NAME",
        help="a name from `facesieve models list`, or a card file (default: yunet, else mtcnn)",
    )
    group.add_argument(
        "--threshold", type=float, metavar="T", help="least score (default: the detector's)"
    )
    size = group.add_mutually_exclusive_group()
    size.add_argument(
        "--max-side",
        type=int,
        metavar="PIXELS",
        help=f"shrink pictures to this long side (default: {DEFAULT_MAX_SIDE})",
    )
    size.add_argument(
        "--resize",
        type=_percent,
        metavar="PERCENT",
        help="scale every picture by this much; implies --single-pass",
    )
    effort = group.add_mutually_exclusive_group()
    effort.add_argument(
        "--single-pass",
        action="store_true",
        help="no extra passes for close-ups, turned photos and long strips",
    )
    effort.add_argument(
        "--thorough", action="store_true", help="add every rotation, and tiles at full resolution"
    )
    group.add_argument(
        "--backend", type=str.lower, choices=BACKENDS, help=f"default: {DEFAULT_BACKEND}"
    )
    group.add_argument(
        "--precision",
        type=str.lower,
        choices=PRECISIONS,
        help="default: the fastest that keeps accuracy",
    )
    group.add_argument(
        "--option",
        dest="options",
        action=_KeyValue,
        default={},
        metavar="KEY=VALUE",
        help="a setting of the detector's own, such as min_size=40",
    )


def add_matching_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("matching")
    group.add_argument(
        "--match",
        nargs="+",
        action="extend",
        default=[],
        metavar="REFERENCE",
        help=f"score each face against {REFERENCE_HELP}",
    )
    add_embedder_option(group)
    group.add_argument(
        "--store-embeddings",
        action="store_true",
        help="keep each face's embedding, so that `find` and `people` need not read the evidence",
    )


def add_embedder_option(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--embedder",
        metavar="NAME",
        help="a name from `facesieve models list`, or a card file (default: the case's, or sface)",
    )


def detection_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The parsed options, as keywords for `Settings` or `Scanner`."""
    return {name: getattr(args, name) for name in Settings.__struct_fields__ if name in args}


def _percent(text: str) -> float:
    return float(text.removesuffix("%"))


class _KeyValue(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        key, equals, value = values.partition("=")
        if not equals:
            parser.error(f"{option_string} takes KEY=VALUE, not {values!r}")
        setattr(namespace, self.dest, getattr(namespace, self.dest) | {key: value})
