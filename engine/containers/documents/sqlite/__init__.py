"""SQLite databases, write-ahead logs and rollback journals.

Their pages are read here and never by SQLite, which would write beside the evidence and shows
only the newest rows. Each of the three files is read by itself, wherever it is met.
"""

from typing import BinaryIO

from facesieve.engine.container import Container

_JOURNAL = bytes.fromhex("d9d505f920a163d7")
PAGE_SIZES = tuple(1 << power for power in range(9, 17))


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith(b"SQLite format 3\0"):
        return "sqlite"
    if head.startswith((b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")):
        return "sqlite-wal"
    if head.startswith(_JOURNAL) or (head.startswith(bytes(12)) and journal_layout(head)):
        return "sqlite-journal"
    return None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.containers.documents.sqlite import pages, values

    if format == "sqlite":
        return values.Values(pages.Database(stream))
    return values.Values(pages.Log(stream) if format == "sqlite-wal" else pages.Journal(stream))


def journal_layout(head: bytes) -> tuple[int, int] | None:
    """The sizes of a sector and a page.

    A journal that is kept after its commit has zeros for a header. Its page size is the one at
    which the checksums of the first two records have the same seed.
    """
    sector, size = int.from_bytes(head[20:24]), int.from_bytes(head[24:28])
    if sector in PAGE_SIZES and size in PAGE_SIZES and not any(head[28:512]):
        return sector, size
    for sector in (512, 4096):
        if head.startswith(bytes(sector + 1)) and any(head[sector : sector + 4]):
            for size in PAGE_SIZES:
                first, second = (head[at : at + size + 8] for at in (sector, sector + size + 8))
                if len(second) == size + 8 and first[:4] != second[:4] and _agree(first, second):
                    return sector, size
    return None


def _agree(*records: bytes) -> bool:
    seeds = {(int.from_bytes(one[-4:]) - sum(one[-204:4:-200])) % 2**32 for one in records}
    return len(seeds) == 1 and all(
        any(one[-4:-2]) and any(one[:4]) and not one[0] for one in records
    )
