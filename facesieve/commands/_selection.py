"""The options that choose and order a case's records, for `results`, `report` and `extract`."""

import argparse
import logging
from collections.abc import Callable, Sequence

from facesieve.engine.case import ORDERS, Case, Filter
from facesieve.engine.case.marks import STATES
from facesieve.engine.record import STATUSES
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import printable

log = logging.getLogger("facesieve")


def add_selection_options(parser: argparse.ArgumentParser, sorted: bool = True) -> None:
    parser.add_argument("case", metavar="CASE", help="a case file that `facesieve scan` wrote")
    group = parser.add_argument_group("selection", "A file must meet every condition given.")
    group.add_argument(
        "--status",
        action="extend",
        type=_among(STATUSES),
        default=[],
        help=f"one or more, with commas between, of: {', '.join(STATUSES)}",
    )
    group.add_argument(
        "--type",
        action="extend",
        type=_words,
        default=[],
        metavar="FORMAT",
        help="one or more file formats, such as jpeg,heic",
    )
    group.add_argument("--with-faces", action="store_true", help="the same as --min-faces 1")
    group.add_argument("--min-faces", type=int, default=0, metavar="N", help="at least N faces")
    group.add_argument("--min-score", type=_share, metavar="T", help="a face that scores T or more")
    group.add_argument(
        "--min-face-size", type=_pixels, metavar="PIXELS", help="a face at least this large"
    )
    group.add_argument("--min-match", type=_share, metavar="T", help="a face that matches by T")
    group.add_argument(
        "--person",
        metavar="NAME",
        help="a match in `facesieve find`'s search for NAME, at its threshold or at --min-match",
    )
    group.add_argument("--path", metavar="PATTERN", help="the whole path, such as '*/DCIM/*'")
    group.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out this file, folder or container, at any depth; may be repeated",
    )
    group.add_argument(
        "--marked",
        action="extend",
        type=_among(STATES),
        default=[],
        metavar="MARK",
        help=f"one or more, with commas between, of: {', '.join(STATES)}",
    )
    group.add_argument(
        "--superseded",
        action=argparse.BooleanOptionalAction,
        help="only, or none of, the earlier records of files that have changed since",
    )
    group.add_argument(
        "--carved", action=argparse.BooleanOptionalAction, help="only, or none of, the carved files"
    )
    group.add_argument(
        "--deleted",
        action=argparse.BooleanOptionalAction,
        help="only, or none of, the deleted files and rows",
    )
    if not sorted:
        parser.set_defaults(sort="scan")
        return
    group.add_argument(
        "--sort",
        type=str.lower,
        choices=ORDERS,
        default="scan",
        help="numbers sort from the largest (default: scan)",
    )


def selection(args: argparse.Namespace, case: Case) -> Filter:
    if args.marked and not any(case.marks()):
        raise ConfigError(
            "--marked needs marks, and this case holds none; save them in the report, "
            "then run `facesieve marks CASE FILE`"
        )
    everything = case.totals() if args.exclude else None
    for pattern in args.exclude:
        if case.totals(Filter(exclude=[pattern])) == everything:
            log.warning("--exclude %s fits no path in the case", printable(pattern))
    return Filter(
        statuses=tuple(args.status),
        formats=tuple(args.type),
        min_faces=max(args.min_faces, int(args.with_faces)),
        min_score=args.min_score,
        min_match=_least_match(args, case),
        path_glob=args.path,
        min_face_size=args.min_face_size,
        exclude=tuple(args.exclude),
        marked=tuple(args.marked),
        deleted=args.deleted,
        carved=args.carved,
        superseded=args.superseded,
    )


def warn_if_unfinished(case: Case) -> None:
    if not any(run["finished"] for run in case.manifest()["runs"][-1:]):
        log.warning("the last scan of this case has not finished: some files have no record")


def _least_match(args: argparse.Namespace, case: Case) -> float | None:
    searches = [search for search in case.searches() if args.person in (None, search.person)]
    least: float | None = args.min_match
    if least is None and args.person is not None:
        least = min(-1 if search.threshold is None else search.threshold for search in searches)
    if least is None and args.sort != "match":
        return None
    if not (searches or case.manifest()["settings"].get("match")):
        raise ConfigError(
            f"{'--sort match' if least is None else '--min-match'} needs match scores, and this "
            "case was never compared with a reference photo; run `facesieve find CASE PHOTO` first"
        )
    for search in searches:
        if least is not None and search.floor is not None and least < search.floor:
            raise ConfigError(
                f"the search for {search.person} kept only the matches of {search.floor} or more, "
                "so --min-match cannot be lower"
            )
        if search.last_record < case.last_record():
            log.warning("files were scanned after the search for %s; run it again", search.person)
    return least


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _among(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def chosen(text: str) -> list[str]:
        if not (words := _words(text)) or not set(words) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}, not {text!r}")
        return words

    return chosen


def _pixels(text: str) -> int:
    if not (text.isdecimal() and len(text) < 8):
        raise argparse.ArgumentTypeError(f"give a whole number of pixels, such as 40, not {text!r}")
    return int(text)


def _share(text: str) -> float:
    try:
        if -1 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number up to 1, such as 0.8, not {text!r}")
