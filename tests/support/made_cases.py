"""Writes a case from given records, with no scan."""

import hashlib
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from facesieve import Case
from facesieve.engine import locator
from facesieve.engine.case import leads
from facesieve.engine.case.amend import amending
from facesieve.engine.case.marks import spot_of
from facesieve.engine.case.writer import CaseWriter
from facesieve.engine.record import Face, Record
from facesieve.engine.task import CaseRow

HOSTILE = '=1+1</script><img src=x onerror="document.title=1"><!--\x1b[2J\n\u202e,é.jpg'


def photo(path, *scores, match=None, **fields):
    faces = [Face((1.0, 2.0, 30.5, 40.0), score, [], match=match) for score in scores]
    hashes = {"md5": "a" * 32, "sha1": "b" * 40, "sha256": "c" * 64}
    facts = {"format": "jpeg", "size": 100, "width": 64, "height": 48, "frames": 1}
    return Record(path, "ok", faces=faces, locator=f"/{path}", **hashes | facts | fields)


RECORDS = [
    photo("b/two.jpg", 0.7, 0.8, match=0.6, modified=datetime(2020, 1, 2, tzinfo=UTC)),
    photo("a/none.png", format="png", size=900),
    photo(HOSTILE, 0.9, match=0.1, deleted=True, modified=datetime(2021, 3, 4)),
    Record("c/bad.jpg", "failed", "damaged <b>JPEG</b>", "jpeg", locator="/bad"),
    Record("c/link", "skipped", "a link", locator="/link"),
]


def position(locator, numbers={}):  # noqa: B006
    """Members are numbered as they are first met."""
    if "#" not in locator:
        return ()
    return (*position(locator.rpartition("#")[0]), numbers.setdefault(locator, len(numbers) + 1))


def comparison(**fields):
    """The fields of a kept search or grouping."""
    models = {"embedder": "toy", "embedder_sha256": "e" * 64, "precision": "fp32"}
    return (
        {"created": "2024-01-02T03:04:05", "threshold": 0.5, "last_record": 99, "faces": 3}
        | models
        | fields
    )


def add_search(path, person, *hits, **fields):
    """Each hit is a record's row from 1, a face and a match, and perhaps a doubt."""
    name = f"{person}.jpg"
    references = [leads.Reference(name, "d" * 64, (1, 2, 3, 4))]
    search = leads.Search(person=person, references=references, **comparison(**fields))
    rows = [(*hit[:2], None, None, hit[2], name, (*hit, None)[3]) for hit in hits]
    with closing(sqlite3.connect(path)) as db, db:
        leads.keep_search(db, search, rows)


def add_groups(path, *groups):
    """Each group is a list of a record's row from 1 and a face."""
    rows = [[(*member, None, None) for member in group] for group in groups]
    with closing(sqlite3.connect(path)) as db, db:
        leads.keep_groups(db, leads.Comparison(**comparison()), rows)


def write_case(path, records=RECORDS, evidence=(), finished=True, match=("reference.jpg",)):
    details = {"evidence": [str(root) for root in evidence]}
    with CaseWriter(
        path, {"settings": {"detector": "yunet", "match": list(match)}, "fps": 1.0}, details
    ) as writer:
        writer.write(
            [CaseRow(record, None, False, position(record.locator), None) for record in records]
        )
        if finished:
            writer.finish()
    return str(path)


def marks_file(case, *marks, at="2030-01-01T00:00:00Z", name="marks.json", **changes):
    """As a report saves it. Each mark is a record, a face's number or None, and a state."""
    with Case(case) as opened:
        known = opened.marks()
    entries = [
        {
            "file": known.file_id(record),
            "path": record.path,
            "sha256": record.sha256,
            "face": None if face is None else spot_of(record.faces[face]),
            "mark": state,
            "at": at,
        }
        for record, face, state in marks
    ]
    content = {"format": "facesieve marks", "version": 1, "case": known.case_id, "marks": entries}
    file = Path(case).with_name(name)
    file.write_bytes(msgspec.json.encode(content | changes))
    return str(file)


def on_disk(path, content, *boxes, **fields):
    """Writes a file, and gives its record with a face in each box."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    record = photo(path.name, **{"sha256": hashlib.sha256(content).hexdigest()} | fields)
    record.locator = locator.escape(str(path))
    record.faces = [Face(tuple(map(float, box)), 0.9, []) for box in boxes]
    return record


def keep_leads(case, hits, groups=()):
    """`hits` are rows by person, and `groups` lists of rows, as case/leads.py keeps them."""
    with Case(case) as opened:
        how = {"last_record": opened.last_record(), "faces": opened.totals().faces}
    how |= {"created": "2030-01-01T00:00:00+00:00", "threshold": 0.5}
    how |= {"embedder": "sface", "embedder_sha256": "e" * 64, "precision": "int8"}
    with amending(case) as db:
        for person, rows in hits.items():
            references = [leads.Reference(f"{person}.jpg", "f" * 64, (0, 0, 1, 1))]
            leads.keep_search(db, leads.Search(**how, person=person, references=references), rows)
        if groups:
            leads.keep_groups(db, leads.Comparison(**how), groups)
