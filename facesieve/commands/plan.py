"""`facesieve plan`."""

import argparse
import json
import logging
from numbers import Real
from typing import TYPE_CHECKING

from facesieve.commands._table import print_table
from facesieve.commands.estimate import add_prediction_options
from facesieve.engine.settings import BACKENDS, PRECISIONS, Settings, check_range, command_words
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.profiles.planner import Option

log = logging.getLogger("facesieve")

_PASSED_ON = ("files_from", "target", "workers", "fps")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if nothing fits."
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, folder or disk image")
    parser.add_argument("--deadline", metavar="TIME", help="such as 2h, 90m or 1h30m")
    parser.add_argument("--min-f1", type=float, metavar="F1", help="from 0 to 1")
    parser.add_argument("--target", metavar="NAME", help="answer for this hardware")
    fixed = parser.add_argument_group("as for scan")
    fixed.add_argument("--files-from", metavar="FILE")
    fixed.add_argument("--detector", metavar="NAME", help="default: the best of those installed")
    fixed.add_argument("--single-pass", action="store_true")
    fixed.add_argument("--backend", type=str.lower, choices=BACKENDS)
    fixed.add_argument("--precision", type=str.lower, choices=PRECISIONS)
    fixed.add_argument("--workers", type=int, metavar="N")
    fixed.add_argument("--fps", type=float)
    add_prediction_options(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.commands._detection import detection_keywords
    from facesieve.commands._forecasting import figures, predictor_for, summary
    from facesieve.export.terminal import printable
    from facesieve.profiles import planner

    if args.deadline is None and args.min_f1 is None:
        raise ConfigError("give --deadline, --min-f1 or both")
    deadline_s = None if args.deadline is None else planner.parse_duration(args.deadline)
    check_range("min-f1", args.min_f1, Real, 0, 1)
    predictor = predictor_for(args)
    wanted = predictor.candidates(Settings(**detection_keywords(args)))
    for name, cause in predictor.left_out.items():
        log.warning("%s is left out of the plan: %s", name, cause)
    if not wanted:
        raise ConfigError("no detector has both a known speed and a known F1 with these settings")
    evidence, options = predictor.predict(wanted)
    if not (rated := [option for option in options if option.accuracy.f1 is not None]):
        raise ConfigError(f"cannot plan with no F1: {options[0].accuracy.basis}")
    choice = planner.choose(rated, deadline_s, args.min_f1)
    shown = planner.trade_offs(rated)
    if choice and choice not in shown:  # its interval is narrower than a faster one's
        shown = sorted([*shown, choice], key=lambda option: option.time.seconds)
    command = None
    if choice and predictor.source != "published":
        passed_on = command_words({name: getattr(args, name) for name in _PASSED_ON})
        command = planner.scan_command(
            args.paths, planner.scan_options(choice.settings) + passed_on
        )

    def entry(option: "Option") -> dict[str, object]:
        settings = option.settings
        return figures(option) | {"max_side": settings.max_side, "resize": settings.resize}

    if args.json:
        plan = {"options": list(map(entry, shown)), "choice": choice and entry(choice)}
        rest = {"command": command, "left_out": predictor.left_out}
        print(json.dumps(summary(evidence, predictor) | plan | rest, indent=2))
        return 0 if choice else 1
    print(printable(f"{evidence.files:,} files. Times are {predictor.description}."))
    print(f"F1 is on {(choice or shown[0]).accuracy.basis}.\n")
    print_table([{"": "*" * (option is choice)} | _row(option) for option in shown])
    if choice is None:
        print(
            f"\nNone fits: the fastest may take {planner.format_duration(shown[0].time.high)}, "
            f"and the best F1 is {shown[-1].f1:.3f}."
        )
        return 1
    no_command = "The choice is marked. To plan a scan with facesieve, profile that machine."
    print(f"\n{printable(command) if command else no_command}")
    return 0


def _row(option: "Option") -> dict[str, object]:
    from facesieve.profiles.planner import format_duration

    settings = option.settings
    seconds, low, high = map(format_duration, option.time)
    size = f"{settings.resize:g}%" if settings.resize else f"{settings.max_side} px"
    return {"detector": settings.detector, "size": size, "F1": option.f1} | {
        "time": seconds,
        "interval": f"{low} to {high}",
    }
