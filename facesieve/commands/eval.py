"""`facesieve eval`: accuracy on a labelled data set."""

import argparse
from pathlib import Path

from facesieve.commands._detection import add_detection_options, detection_keywords
from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError

OTHER_TOOLS_THRESHOLD = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", type=Path, help="a WIDER FACE, UFDD or FDDB folder, or its annotation file"
    )
    parser.add_argument(
        "--max-faces", type=int, metavar="N", help="only images with from 1 to N faces"
    )
    parser.add_argument(
        "--half",
        choices=("even", "odd"),
        help="only every other image, counting from 0: tune on one half, report on the other",
    )
    parser.add_argument(
        "--results",
        type=Path,
        metavar="FILE",
        help="score these JSON Lines, from any tool, instead of running a detector",
    )
    parser.add_argument(
        "--protocol",
        type=Path,
        metavar="DIR",
        help="add WIDER's easy, medium and hard scores, from the folder of its .mat files",
    )
    parser.add_argument(
        "--by-folder", action="store_true", help="add a row for each folder (always, for UFDD)"
    )
    parser.add_argument("--by-size", action="store_true", help="add recall by face size")
    parser.add_argument("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw precision-recall curves: .png, .svg or .pdf"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: one a core")
    add_json_option(parser)
    add_detection_options(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.bench.accuracy import evaluation
    from facesieve.bench.accuracy.datasets import load_dataset
    from facesieve.bench.accuracy.detections import detect_dataset
    from facesieve.bench.accuracy.other_results import read_results
    from facesieve.bench.accuracy.wider_protocol import load_levels
    from facesieve.bench.plots.files import check_plot

    settings = Settings(**detection_keywords(args))
    if args.results and settings != Settings(threshold=settings.threshold):
        raise ConfigError("--results runs no detector, so of its options only --threshold applies")
    if args.plot:
        check_plot(args.plot, [args.dataset])
    samples = load_dataset(
        args.dataset, max_faces=args.max_faces, half=args.half, need_images=not args.results
    )
    levels = load_levels(args.protocol, samples) if args.protocol else {}
    if args.results:
        found, title = read_results(args.results, samples), args.results.name
    else:
        found, settings = detect_dataset(samples, settings, workers=args.workers)
        title = f"{Path(str(settings.detector)).name}, {settings.precision}"
    threshold = OTHER_TOOLS_THRESHOLD if settings.threshold is None else settings.threshold

    subsets = list(evaluation.subsets(samples, found, levels, args.by_folder))
    rows = [evaluation.accuracy_row(subset, threshold, args.intervals) for subset in subsets]
    if args.by_size:
        rows += evaluation.size_rows(samples, subsets[0], threshold)
    print_table([dict.fromkeys(rows[0]) | row for row in rows], args.json)
    if args.plot:
        from facesieve.bench.plots.curves import plot_curves

        curves = {s.name: s.ranked or s.matches for s in subsets if s.has_faces or s.name == "all"}
        plot_curves(curves, title, args.plot)
    return 0
