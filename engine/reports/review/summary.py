"""What the report says of the case as a whole. No filter changes the totals or the coverage."""

from urllib.parse import quote

import msgspec

from facesieve.engine.case import Case
from facesieve.engine.case.marks_file import FORMAT, VERSION
from facesieve.engine.record import name_to_bytes
from facesieve.engine.reports.coverage import coverage_of
from facesieve.engine.reports.heading import Heading
from facesieve.engine.reports.review.pictures import Pictures
from facesieve.engine.reports.review.rows import FIELDS, Rows
from facesieve.engine.reports.statement import Section, statement

_MOST_ROWS = 2000  # in one table of the statement, all of which are drawn at once


def summary_of(case: Case, heading: Heading, rows: Rows, pictures: Pictures) -> dict[str, object]:
    coverage = coverage_of(case)
    return {
        "fields": FIELDS,
        "heading": heading,
        "totals": case.totals(),
        "finished": coverage.finished,
        "statement": [_shortened(section) for section in statement(coverage)],
        "manifest": coverage.manifest,
        "searches": rows.leads.searches,
        "grouping": rows.leads.grouping,
        "pictured": pictures.chosen,
        "folder": pictures.folder and quote(name_to_bytes(pictures.folder.name)),
        "marksFile": {"format": FORMAT, "version": VERSION, "case": heading.case_id},
    }


def _shortened(section: Section) -> Section:
    if len(section.rows) <= _MOST_ROWS:
        return section
    note = f"The first {_MOST_ROWS:,} are listed here. “facesieve coverage” lists them all."
    return msgspec.structs.replace(
        section, sentences=[*section.sentences, note], rows=section.rows[:_MOST_ROWS]
    )
