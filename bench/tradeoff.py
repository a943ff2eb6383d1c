"""The speed and accuracy study: each detector at 100, 75, 50 and 25%, beside the paper's figures.

python -m facesieve.bench.tradeoff DATASET [--plots DIR] [--page docs/studies.md]
"""

import argparse
import json
import logging
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
from matplotlib.figure import Figure
from tabulate import tabulate

from facesieve.bench.accuracy.datasets import Sample, load_dataset
from facesieve.bench.plots import curves as plots
from facesieve.bench.plots.files import save_plot
from facesieve.bench.rigs.synthetic import needs_synthetic
from facesieve.bench.rigs.trials import Trial, run_trial, spread
from facesieve.engine.detectors.haar import CASCADES
from facesieve.engine.settings import Settings
from facesieve.export import store
from facesieve.export.card import load_card
from facesieve.export.errors import FacesieveError
from facesieve.export.text import read_text
from facesieve.profiles.published import impv, published_accuracy
from facesieve.profiles.target import load_target

log = logging.getLogger("facesieve")

Row = dict[str, object]
Sizes = Mapping[str, Mapping[int, Trial]]  # by detector and percent

DETECTORS = (
    *("yunet", "yunet-s", "scrfd-500m", "scrfd-2.5g", "scrfd-10g", "mtcnn", "haar"),
    *("dsfd-light", "pyramidbox-lite", "pyramidbox", "dsfd-vgg", "dsfd"),
)
PERCENTS = (100, 75, 50, 25)
SCALE_FACTORS = (1.01, 1.05, 1.1, 1.2, 1.3, 1.5)
PAPERS_FASTEST_CPU = "i9-8950hk"
_DIGITS = {"AP": 1, "mAP": 1, "F1": 3, "Recall": 3, "Seconds": 4, "Right count": 2, "Impv": 1}


def run_sizes(names: Sequence[str], samples: Sequence[Sample], timed: int, scored: bool) -> Sizes:
    """Synthetic weights are timed on one image, and only when there is timing to do."""
    trials = {}
    for name in names:
        card = load_card(name, "detect")
        synthetic = needs_synthetic(card)
        if not (store.is_installed(card) or (synthetic and timed)):
            log.warning("leaving out %s, whose weights are not installed", name)
            continue
        count = min(timed, 1) if synthetic else timed
        trials[name] = {
            percent: run_trial(Settings(detector=name, resize=percent), samples, count, scored)
            for percent in PERCENTS
        }
        log.warning("measured %s", name)
    return trials


def accuracy_rows(sizes: Sizes) -> Iterator[Row]:
    for name, trials in sizes.items():
        full = _measures(trials[100])
        for percent, trial in trials.items() if trials[100].accuracy else ():
            found = _measures(trial)
            row: Row = {"Detector": f"{name} ({trial.label})", "Size %": percent}
            row |= {key: found[key] for key in ("AP", "mAP", "F1")}
            for key in ("mAP", "F1"):
                before, after = full[key], found[key] or 0
                row[f"Impv {key}"] = impv(before, after, True) if before and percent < 100 else None
            yield row


def paper_rows(sizes: Sizes, dataset: str) -> Iterator[Row]:
    paper = published_accuracy()
    for name, by_percent in paper.map_percent[dataset].items():
        for percent in PERCENTS:
            ours = _measures(sizes.get(name, {}).get(percent))
            yield {
                "Detector": name,
                "Size %": percent,
                "Paper mAP": by_percent[percent],
                "Our mAP": ours["mAP"],
                "Paper F1": paper.f1[dataset][name][percent],
                "Our F1": ours["F1"],
            }


def seconds_rows(sizes: Sizes, dataset: str) -> Iterator[Row]:
    """Ours on one core, and then the paper's on its fastest CPU."""
    times: dict[str, Mapping[int, float | None]] = {
        f"{name} ({trials[100].label})": {percent: t.seconds for percent, t in trials.items()}
        for name, trials in sizes.items()
    }
    published = load_target(PAPERS_FASTEST_CPU).published
    for name, figures in published.seconds_per_image[dataset].items() if published else ():
        times[f"{name} (the paper's)"] = figures
    for name, seconds in times.items():
        row: Row = {"Detector": name, **{f"Seconds {p}%": seconds.get(p) for p in PERCENTS}}
        for percent in PERCENTS[1:]:
            before, after = seconds[100], seconds.get(percent)
            row[f"Impv {percent}%"] = impv(before, after) if before and after else None
        yield row


def haar_tables(samples: Sequence[Sample], timed: int, scored: bool) -> dict[str, list[Row]]:
    def haar(**options: str | float) -> Settings:
        return Settings(detector="haar", single_pass=True, options=options)

    groups = {
        "cascades": {f"haar, {name}": haar(cascades=name) for name in (*CASCADES, "all")}
        | {"mtcnn": Settings(detector="mtcnn", single_pass=True)},
        "scale-factor": {
            f"scale_factor={factor}": haar(scale_factor=factor, neighbours=5, min_size=30)
            for factor in SCALE_FACTORS
        },
    }
    tables: dict[str, list[Row]] = defaultdict(list)
    for table, group in groups.items():
        for name, settings in group.items():
            trial = run_trial(settings, samples, timed, scored)
            if timed:
                tables["haar-seconds"].append({"Setting": name, "Seconds": trial.seconds})
            if found := trial.accuracy:
                row: Row = {"Setting": name, "AP": found.ap, "F1": found.f1, "Recall": found.recall}
                row |= {"False alarms": found.false_alarms, "Right count": trial.right_counts}
                tables[table].append(row)
    return tables


def _measures(trial: Trial | None) -> dict[str, float | None]:
    result = trial.accuracy if trial else None
    return {
        "AP": result.ap if result else None,
        "mAP": result.map11 if result else None,
        "F1": result.f1 if result else None,
        "Seconds": trial.seconds if trial else None,
    }


def markdown(rows: Sequence[Row]) -> str:
    digits = [
        next((f".{count}f" for key, count in reversed(_DIGITS.items()) if key in column), "g")
        for column in (rows[0] if rows else ())
    ]
    return tabulate(rows, headers="keys", tablefmt="github", floatfmt=digits, missingval="-")


def fill_page(page: str, tables: Mapping[str, Sequence[Row]]) -> str:
    """Replace the table under each `<!-- table: NAME -->` line."""
    for name, rows in tables.items():
        marker = f"<!-- table: {name} -->\n"
        page = re.sub(rf"{re.escape(marker)}(\|.*\n)*", marker, page)
        page = page.replace(marker, f"{marker}{markdown(rows)}\n")
    return page


def draw(sizes: Sizes, folder: Path) -> None:
    """The paper's two figures: precision against recall, and time, for each size."""
    curves = Figure(figsize=(11, 9), layout="constrained")
    for axes, percent in zip(curves.subplots(2, 2).flat, PERCENTS, strict=True):
        found = {name: trials[percent].matches for name, trials in sizes.items()}
        plots.draw_curves(axes, {k: v for k, v in found.items() if v}, f"{percent}%")
    if any(axes.lines for axes in curves.axes):
        save_plot(curves, folder / "precision-recall.png")

    figure = Figure(figsize=(11, 5), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), ("mAP", "Seconds"), strict=True):
        for index, (name, trials) in enumerate(sizes.items()):
            values = [_measures(trials[percent])[key] for percent in PERCENTS]
            if None not in values:
                label = f"{name} ({trials[100].label})"
                axes.plot(
                    PERCENTS, values, "o-" if index < 10 else "s--", c=f"C{index}", label=label
                )
        axes.set(xlabel="Size, %", xticks=PERCENTS, ylabel=key)
        if axes.lines:
            axes.set_yscale("log" if key == "Seconds" else "linear")
            axes.legend(fontsize="small")
    save_plot(figure, folder / "tradeoff.png")


def study(args: argparse.Namespace) -> dict[str, list[Row]]:
    samples = load_dataset(args.dataset, max_faces=4)
    dataset = "ufdd" if samples[0].is_ufdd else "wider"
    timed, scored = 0 if args.only == "accuracy" else args.timed, args.only != "seconds"
    tables = {}
    if sizes := run_sizes(args.detectors, samples, timed, scored):
        if scored:
            tables["accuracy"] = list(accuracy_rows(sizes))
            tables["paper"] = list(paper_rows(sizes, dataset))
        if timed:
            tables["seconds"] = list(seconds_rows(sizes, dataset))
        if args.plots:
            draw(sizes, args.plots)
    if args.haar_images:
        tables |= haar_tables(spread(samples, args.haar_images), timed, scored)
    return tables


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("dataset", type=Path, help="of which the images with 1 to 4 faces are used")
    parser.add_argument("--detectors", nargs="*", default=DETECTORS, metavar="NAME")
    parser.add_argument("--timed", type=int, default=12, help="images timed for each figure")
    parser.add_argument("--only", choices=("accuracy", "seconds"), help="leave out the other")
    parser.add_argument("--haar-images", type=int, default=60, help="0 leaves out the Haar tables")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="draw the figures here")
    parser.add_argument("--page", type=Path, metavar="FILE", help="refill this page's tables")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    args = parser.parse_args(argv)
    if min(args.timed, args.haar_images) < 0:
        parser.error("a number of images cannot be negative")

    cv2.setNumThreads(1)
    try:
        if args.page:
            read_text(args.page)  # a wrong name is better found now
        tables = study(args)
    except FacesieveError as error:
        parser.error(str(error))
    text = "\n\n".join(f"## {name}\n\n{markdown(rows)}" for name, rows in tables.items())
    print(json.dumps(tables, indent=2) if args.json else text)
    if args.page:
        args.page.write_text(fill_page(read_text(args.page), tables), "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
