"""`facesieve coverage`: say what a case's scans examined, and what they did not."""

import argparse
import sys
import textwrap
from collections.abc import Iterator

import msgspec

from facesieve.commands._table import add_json_option
from facesieve.engine.case import Case
from facesieve.engine.reports.coverage import coverage_of
from facesieve.engine.reports.statement import Section, statement

_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a case file that `facesieve scan` wrote")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Case(args.case) as case:
        coverage = coverage_of(case)
    if args.json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(coverage)) + b"\n")
    else:
        lines = (line for section in statement(coverage) for line in _lines(section))
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
    return 0


def _lines(section: Section) -> Iterator[str]:
    """Numbers come first in a table, since one long path would push them off the page."""
    yield from (section.title, "=" * min(len(section.title), _WIDTH))
    for sentence in section.sentences:
        yield from textwrap.wrap(sentence, _WIDTH, break_long_words=False, break_on_hyphens=False)
    if section.columns:
        table, first = [section.columns, *section.rows], section.first_number
        widths = [max(len(row[n]) for row in table) for n in range(first, len(section.columns))]
        yield ""
        for row in table:
            yield "  ".join([*map(str.rjust, row[first:], widths), *row[:first]])
    yield ""
