"""`facesieve estimate`."""

import argparse
import json
import logging

from facesieve.commands import scan
from facesieve.commands._detection import detection_keywords
from facesieve.commands._table import add_json_option
from facesieve.engine.settings import Settings

log = logging.getLogger("facesieve")

_UNCOUNTED = ("skip_hashes", "ray")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Takes any scan's options. It writes none of the outputs that they name."
    scan.add_arguments(parser)
    add_prediction_options(parser)


def add_prediction_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="FILE", help="answer for the machine that made this")
    parser.add_argument("--recalibrate", action="store_true", help="measure this machine again")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from msgspec.structs import replace

    from facesieve.commands._forecasting import EMBEDDING, figures, predictor_for, summary
    from facesieve.export.terminal import printable
    from facesieve.profiles.planner import format_duration

    asked = Settings(**{k: v for k, v in detection_keywords(args).items() if k not in EMBEDDING})
    predictor = predictor_for(args)
    uncounted = _UNCOUNTED if predictor.source == "measured" else _UNCOUNTED + EMBEDDING
    for name in (name for name in uncounted if getattr(args, name, None)):
        log.warning("the estimate does not allow for --%s", name.replace("_", "-"))
    evidence, [option] = predictor.predict(
        [replace(asked, detector=asked.detector or predictor.default())]
    )
    if args.json:
        print(json.dumps(summary(evidence, predictor) | figures(option), indent=2))
        return 0
    seconds, low, high = map(format_duration, option.time)
    f1, basis = option.accuracy
    for line in (
        f"Files     {evidence.files:,}, about {evidence.media_files:,} of them pictures or video"
        f" ({len(evidence.sample):,} sampled)",
        f"Detector  {option.settings.detector}",
        f"Time      {seconds} ({low} to {high}), {predictor.description}",
        f"F1        {basis}" if f1 is None else f"F1        {f1:.3f} on {basis}",
    ):
        print(printable(line))
    return 0
