"""What a report and an export say of the case that they came from, and of what they hold."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from facesieve.engine.case import Case, Filter
from facesieve.engine.case.amend import now
from facesieve.engine.files.paths import AnyPath
from facesieve.export.terminal import printable


class Heading(msgspec.Struct):
    """All of it is text that is safe to print."""

    case: str  # the file's name
    case_id: str
    case_number: str | None
    exhibit: str | None
    examiner: str | None
    written: str  # UTC
    selection: list[str]  # a phrase for each condition; none if the whole case was chosen


def heading_of(case: Case, where: Filter, *details: str | None) -> Heading:
    """`details` are the case number, the exhibit and the examiner."""
    number, exhibit, examiner = (detail and printable(detail) for detail in details)
    phrases = where.in_words() + ([f"the search for {case.person}"] if case.person else [])
    name, selection = printable(case.path.name), [printable(phrase) for phrase in phrases]
    return Heading(name, case.marks().case_id, number, exhibit, examiner, now(), selection)


@contextmanager
def opened(case: Case | AnyPath) -> Iterator[Case]:
    """A case that the caller opened stays open."""
    if isinstance(case, Case):
        yield case
    else:
        with Case(case) as own:
            yield own
