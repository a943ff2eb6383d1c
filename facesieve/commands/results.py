"""`facesieve results`: export a case as JSON Lines, CSV or CASE/UCO."""

import argparse
import os

from facesieve.commands._selection import add_selection_options, selection, warn_if_unfinished
from facesieve.engine.case import Case
from facesieve.engine.files import outputs
from facesieve.engine.reports.case_uco import is_case_uco, write_case_uco
from facesieve.engine.reports.csv_file import is_csv, write_csv

_IS_OURS = {"jsonl": outputs.is_jsonl, "csv": is_csv, "case": is_case_uco}
_BY_EXTENSION = {".csv": "csv", ".jsonld": "case"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=_IS_OURS,
        help="case is CASE/UCO JSON-LD (default: csv for FILE.csv, case for FILE.jsonld, or jsonl)",
    )
    add_selection_options(parser)


def run(args: argparse.Namespace) -> int:
    format = args.format or _BY_EXTENSION.get(os.path.splitext(args.output)[1].lower(), "jsonl")
    with Case(args.case, args.sort, args.person) as case:
        where = selection(args, case)
        outputs.check_output(args.output, case.evidence(), _IS_OURS[format])
        warn_if_unfinished(case)
        if format == "csv":
            with outputs.open_csv(args.output) as text:
                write_csv(case.records(where), text)
            return 0
        with outputs.open_output(args.output) as file:
            if format == "jsonl":
                file.writelines(line + b"\n" for line in case.lines(where))
            else:
                write_case_uco(case.records(where), case.manifest(), file)
    return 0
