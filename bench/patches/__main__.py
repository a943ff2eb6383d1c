"""Compare face classifiers on a detector's proposals: `python -m facesieve.bench.patches`."""

import argparse
import json

from tabulate import tabulate

from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.plots.files import check_plot
from facesieve.bench.plots.studies import draw_rocs, panels
from facesieve.export.errors import ConfigError


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m facesieve.bench.patches", description=__doc__)
    parser.add_argument("dataset", metavar="DATASET", help="a folder in WIDER FACE's layout")
    parser.add_argument("--detector", default="yunet", help="what proposes (default: yunet)")
    parser.add_argument("--plot", metavar="FILE", help="draw each method's ROC")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args(argv)
    try:
        from facesieve.bench.patches.study import run_study
    except ImportError as error:
        parser.error(f"the study needs {error.name}: `pip install 'facesieve[studies]'`")
    try:
        if args.plot:
            check_plot(args.plot, [args.dataset])
        study = run_study(load_dataset(args.dataset), args.detector)
    except ConfigError as error:
        parser.error(str(error))
    if args.plot:
        with panels(args.plot, 1, height=5.5) as (axes,):
            draw_rocs(axes, study.curves)
    if args.json:
        print(json.dumps(study.counts | {"methods": study.table()}, indent=2))
    else:
        print(tabulate([study.counts], "keys"), end="\n\n")
        print(tabulate(study.table(), "keys", floatfmt=("", ".1f", ".1f", ".4f", ".0f")))


if __name__ == "__main__":
    main()
