"""Writes a case from given records, with no scan."""

from datetime import UTC, datetime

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
