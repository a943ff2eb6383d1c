"""Turning a container's members into tasks, a page at a time, within the limits."""

import posixpath
import time

from facesieve.engine import locator
from facesieve.engine.container import SMALL_BYTES, Member
from facesieve.engine.containers import among, carving
from facesieve.engine.containers.cursor import Cursor
from facesieve.engine.containers.opener import Opener
from facesieve.engine.damage import Surviving, problem
from facesieve.engine.errors import PastExpansion
from facesieve.engine.files import reads
from facesieve.engine.files.streams import take
from facesieve.engine.record import name_to_bytes, readable
from facesieve.engine.task import Entry, Finding, Page, Task

MAX_DEPTH = 16
EXPANSION_RATIO = 250
EXPANSION_GRACE = 1 << 30
NOT_CARVED = "space that no file holds is not scanned while carving is off"
_LEAST_CHARGE = 512  # for each member, so that a flood of empty ones also meets the limit
_PAGE_MEMBERS, _PAGE_BYTES, _PAGE_S = 512, 4 << 20, 0.1


def allowance(task: Task, size: int) -> int:
    """How many bytes a container of `size` bytes may expand to.

    A nested one has less, by as much as those around it expanded, so layers do not multiply.
    """
    grace = min(EXPANSION_GRACE, 1100 * size) if task.depth else EXPANSION_GRACE
    return int(2 * size + (grace + EXPANSION_RATIO * size) / task.inflation)


def next_page(task: Task, cursor: Cursor, opener: Opener) -> tuple[Page, Finding | None]:
    """The members after `task.listed`, and what ended the listing early, if anything did."""
    page = Page([], task.listed, task.expanded, 0)
    # Each further page of a container in memory costs a copy of it, so those pages are long.
    scale = max(1, cursor.size >> 16) if task.content is not None else 1
    carried, deadline = 0, time.monotonic() + _PAGE_S * scale
    stop = None
    try:
        while member := cursor.next():
            opener.progress()
            entry = _entry(task, cursor, opener, member, page)
            reads.check()  # after a failed read, nothing that the container says can be trusted
            page.entries.append(entry)
            page.listed += 1
            if cursor.container.sequential and isinstance(member.problem, PastExpansion):
                raise PastExpansion(f"; the members after {member.name} were not read")
            if entry.task and not entry.task.keys:
                carried += len(entry.task.content or b"")
            elif entry.task and task.content is not None:
                carried += cursor.size
            if (
                len(page.entries) >= _PAGE_MEMBERS * scale
                or carried >= max(_PAGE_BYTES, cursor.size if scale > 1 else 0)
                or time.monotonic() > deadline
            ):
                page.more = True
                break
    except Exception as error:
        stop = problem(error)
    page.expected = page.listed
    if page.more:
        by_bytes = page.listed * cursor.size // max(1, page.expanded)
        page.expected = max(page.listed + 1, cursor.container.count or by_bytes)
    return page, stop


def _entry(parent: Task, cursor: Cursor, opener: Opener, member: Member, page: Page) -> Entry:
    name = name_to_bytes(member.name) or posixpath.splitext(posixpath.basename(parent.path))[0]
    task = Task(parent.path + b"!/" + name, locator.inside(parent.locator, member.key))
    task.stamp, task.depth, task.size = parent.stamp, parent.depth + 1, member.size
    task.modified, task.created = member.modified, member.created
    task.deleted = member.deleted or parent.deleted
    task.carved = parent.carved or (member.carved and opener.carves)
    task.searched = member.key.startswith(carving.KEY) and not member.area
    if member.area and opener.carves:
        task.area, task.damage = member.area, problem(member.problem) if member.problem else None
        member.problem = None
    elif member.area and not member.problem:
        member.skipped = NOT_CARVED
    if member.skipped:
        return Entry(record=task.record("skipped", readable(member.skipped)))
    try:
        if cursor.container.limited and not member.problem:
            task.allowance = allowance(parent, cursor.size) - page.expanded
            size = member.area.size if member.area else member.size or 0  # without a disk's holes
            if size > task.allowance:
                member.problem = PastExpansion()
            else:
                page.expanded += max(size, _LEAST_CHARGE)
        if member.problem:
            raise member.problem
        if not (cursor.in_place or task.area) and (member.size or 0) <= SMALL_BYTES:
            _carry(task, cursor, opener, member)
    except Exception as error:
        found = problem(error)
        return Entry(record=task.record(found.status, found.error), retry=found.retry)
    if task.content is None:
        task.origin, task.content, task.follow = parent.origin, parent.content, parent.follow
        task.keys = (*parent.keys, member.key)
    task.inflation = parent.inflation
    if cursor.container.limited:
        expanded = max(page.expanded, 0 if task.area else task.size or 0)
        task.inflation *= max(1.0, expanded / max(1, cursor.size))
    return Entry(task)


def _carry(task: Task, cursor: Cursor, opener: Opener, member: Member) -> None:
    """Put a small member's bytes in its task, so that one reader feeds every worker."""
    with cursor.open(member.key) as stream:
        pieces = Surviving(opener.pieces(stream, task.allowance))
        content = take(pieces, SMALL_BYTES)
    if len(content) <= SMALL_BYTES and not among.is_in_a_set(member.name, content):
        task.content, task.damage = content, pieces.damage
