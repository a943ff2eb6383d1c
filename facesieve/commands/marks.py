"""`facesieve marks`: take a report's marks into its case, or list those that the case holds."""

import argparse
import sys
from datetime import UTC

from facesieve.commands._table import add_json_option, print_table
from facesieve.engine.case import Case
from facesieve.engine.case.marks import Mark, Spot, spot_of
from facesieve.engine.case.marks_file import import_marks
from facesieve.export.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a case file that `facesieve scan` wrote")
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="marks that the report saved; without any, the case's marks are listed",
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    is_whole = [_take(args.case, file) for file in args.files]
    if args.json or not args.files:
        with Case(args.case) as case:
            rows = _rows(case)
        if not args.json:
            rows = [row | {"path": printable(str(row["path"]))} for row in rows]
        if rows or args.json:
            print_table(rows, args.json)
        else:
            print("The case holds no marks.", file=sys.stderr)
    return 0 if all(is_whole) else 1


def _take(case: str, file: str) -> bool:
    result = import_marks(case, file)
    for mark in result.unplaced:
        what = "this face of" if mark.face else "this version of"
        name = printable(mark.path or f"the file {mark.file}")
        print(f"Not taken ({mark.mark}): the case has no record of {what} {name}", file=sys.stderr)
    print(
        f"Marks of {printable(file)}: {result.taken:,} taken, {result.already:,} already in the "
        f"case or replaced by later ones, {len(result.unplaced):,} not taken",
        file=sys.stderr,
    )
    return not result.unplaced


def _rows(case: Case) -> list[dict[str, object]]:
    marks = case.marks()
    current: dict[tuple[str, Spot | None], int | None] = {}  # the face's number
    for record in case.records():
        if not record.superseded and marks.on(record):
            file = marks.file_id(record)
            current[file, None] = None
            current |= {(file, spot_of(face)): n for n, face in enumerate(record.faces)}

    def row(mark: Mark) -> dict[str, object]:
        return {
            "path": mark.path,
            "of": "face" if mark.face else "file",
            "face": current.get((mark.file, mark.face)),
            "mark": mark.mark,
            "at": mark.at.astimezone(UTC).isoformat(timespec="seconds"),
            "current": (mark.file, mark.face) in current,
            "sha256": mark.sha256,
        }

    kept = (mark for mark in marks if mark.mark != "unmarked")
    return [row(mark) for mark in sorted(kept, key=lambda mark: (mark.path or "", mark.at))]
