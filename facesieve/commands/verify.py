"""`facesieve verify`: compare two photos, or measure and calibrate an embedder on pairs."""

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any

import msgspec

from facesieve.commands._detection import (
    add_detection_options,
    add_embedder_option,
    detection_keywords,
)
from facesieve.commands._table import add_json_option, print_table
from facesieve.export.errors import ConfigError

if TYPE_CHECKING:
    from facesieve.engine.recognition.verifier import Verification, Verifier


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="*", metavar="PHOTO", help="the two photos, A and B")
    for side in "ab":
        parser.add_argument(
            f"--face-{side}",
            type=_face,
            metavar="WHICH",
            help=f"of several faces in {side.upper()}: largest, central, or a number from the "
            "left, from 0",
        )
    add_embedder_option(parser)
    parser.add_argument(
        "--pose-model",
        metavar="NAME",
        help="what measures yaw (default: 6drepnet or fsanet if installed, else landmarks)",
    )
    add_json_option(parser)
    group = parser.add_argument_group("labelled pairs, in place of two photos")
    task = group.add_mutually_exclusive_group()
    task.add_argument(
        "--calibrate", metavar="PAIRS", help="measure and store the embedder's threshold"
    )
    task.add_argument("--study", metavar="PAIRS", help="measure accuracy by yaw and resolution")
    group.add_argument(
        "--false-match-rate", type=float, metavar="RATE", help="to calibrate for (default: 0.001)"
    )
    group.add_argument("--plot", metavar="FILE", help="draw the study's curves")
    group.add_argument(
        "--cropped", action="store_true", help="the study's photos are faces already: only resize"
    )
    add_detection_options(parser)


def run(args: argparse.Namespace) -> int:
    if len(args.photos) != (0 if args.calibrate or args.study else 2):
        raise ConfigError("give two photos, or else --calibrate PAIRS or --study PAIRS")
    if (args.plot or args.cropped) and not args.study:
        raise ConfigError("--plot and --cropped need --study")
    if args.false_match_rate is not None and not args.calibrate:
        raise ConfigError("--false-match-rate needs --calibrate")
    from facesieve.engine.recognition.verifier import Verifier

    with Verifier(pose_model=args.pose_model, **detection_keywords(args)) as verifier:
        if args.calibrate:
            _calibrate(verifier, args)
        elif args.study:
            _study(verifier, args)
        else:
            a, b = args.photos
            result = verifier.verify(a, b, face_a=args.face_a, face_b=args.face_b)
            print(_json(result) if args.json else _describe(result))
    return 0


def _calibrate(verifier: "Verifier", args: argparse.Namespace) -> None:
    from facesieve.bench.verification.pairs import load_pairs
    from facesieve.bench.verification.threshold import calibrate
    from facesieve.export.decisions import save_decision

    decision = calibrate(load_pairs(args.calibrate), verifier, args.false_match_rate)
    model = verifier.embedder.model
    print(f"stored in {save_decision(model.card, model.sha256, decision)}", file=sys.stderr)
    print(_json(decision) if args.json else _lines(msgspec.structs.asdict(decision)))


def _study(verifier: "Verifier", args: argparse.Namespace) -> None:
    from facesieve.bench.plots.files import check_plot
    from facesieve.bench.plots.studies import plot_verification
    from facesieve.bench.verification.pairs import load_pairs
    from facesieve.bench.verification.study import run_study, timing

    pairs = load_pairs(args.study)
    if args.plot:
        check_plot(args.plot, [args.study])
    study = run_study(pairs, verifier, args.cropped)
    facts = {
        "pairs": len(pairs.same),
        "photos_without_face": study.photos_without_face,
        "detector": None if args.cropped else verifier.recipe.card.name,
        "embedder": verifier.embedder.model.card.name,
        "precision": verifier.embedder.model.precision,
        "pose": None if args.cropped else verifier.pose_name,
    }
    tables = {
        "by_resolution": study.summary(),
        "by_yaw": study.by_yaw(),
        "timing": timing(verifier.embedder),
    }
    if args.plot:
        plot_verification(study, args.plot)
    print(_json(facts | tables) if args.json else _lines(facts))
    for rows in () if args.json else tables.values():
        print()
        print_table(rows)


def _describe(result: "Verification") -> str:
    verdicts = {True: "match", False: "no match", None: f"none: {result.reason}"}
    lines: dict[str, object] = {"verdict": verdicts[result.same], "score": result.score}
    if result.threshold is not None:
        rate = result.false_match_rate
        lines["threshold"] = f"{result.threshold:g} ({result.threshold_source})"
        lines["false_match_rate"] = "not measured" if rate is None else rate
        lines["false_non_match_rate"] = result.false_non_match_rate
    for label, subject in (("A", result.a), ("B", result.b)):
        for number, box in enumerate(subject.faces):
            where = "box " + " ".join(f"{value:.0f}" for value in box)
            if number == subject.chosen:
                where += f", size {subject.size:g} px, yaw {subject.yaw:g} degrees"
            if subject.chosen in (None, number):
                lines[f"{label}, face {number}"] = where
    lines["models"] = f"{result.detector}, {result.embedder} ({result.precision}), {result.pose}"
    return f"{_lines(lines)}\n{result.note}"


def _lines(values: dict[str, Any]) -> str:
    shown = {name.replace("_", " "): value for name, value in values.items() if value is not None}
    return "\n".join(f"{name:<22}{value}" for name, value in shown.items())


def _json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=2)


def _face(text: str) -> int | str:
    if text.lower() in ("largest", "central"):
        return text.lower()
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number, largest or central, not {text!r}")
    return int(text)
