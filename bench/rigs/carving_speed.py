"""Carving's cost beside hashing, and how many records it gives, for bytes of several kinds.

    python -m facesieve.bench.rigs.carving_speed [--megabytes 1024]

The programs are this Python's own libraries. Times are processor time, from paired runs of a
worker's first stage on a file in the page cache.
"""

import argparse
import base64
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy
from tabulate import tabulate

from facesieve.engine import medium
from facesieve.engine.containers.carving import Carver
from facesieve.engine.containers.opener import Opener
from facesieve.engine.errors import EvidenceError
from facesieve.engine.task import Action, Task
from facesieve.engine.worker.read import Reading

_PIECE, _SMALL_FILES, _SMALL_BYTES = 1 << 20, 20_000, 1000


def _installed(*patterns: str) -> Iterator[bytes]:
    root = Path(numpy.__file__).parents[1]
    paths = sorted(path for pattern in patterns for path in root.rglob(pattern) if path.is_file())
    return (path.read_bytes() for path in cycle(paths))


_KINDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "random": lambda: iter(lambda: os.urandom(_PIECE), None),
    "zeros": lambda: cycle([bytes(_PIECE)]),
    "programs": lambda: _installed("*.so", "*.so.*", "*.pyd", "*.dll"),
    "source code": lambda: _installed("*.py"),
    "Base64": lambda: iter(lambda: base64.encodebytes(os.urandom(_PIECE)), None),
}


def _seconds(paths: list[Path], carves: bool) -> float:
    began = time.process_time()
    with Opener(carves=carves) as opener:
        for path in paths:
            task = Task(bytes(path), str(path), bytes(path))
            while (page := Reading(task, opener).outcome.page) and page.more:
                task.action, task.listed = Action.LIST, page.listed
    return time.process_time() - began


def _row(name: str, paths: list[Path]) -> dict[str, object]:
    pairs = [(_seconds(paths, False), _seconds(paths, True)) for _ in range(2)]
    hashing, carving = map(min, zip(*pairs, strict=True))
    more = f"{carving / hashing - 1:.0%}"
    return {"bytes": name, "hashing, s": hashing, "with carving, s": carving, "more": more}


def _records(path: Path) -> Counter[str]:
    counts = Counter({"pictures": 0, "undecodable": 0})
    with path.open("rb") as stream:
        carver = Carver(stream)
        for find in carver.finds():
            try:
                next(medium.frames(find.format, carver.open(find.key).read(), medium.full_size))
                counts["pictures"] += 1
            except EvidenceError:
                counts["undecodable"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    size, rows = parser.parse_args().megabytes << 20, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bytes")
        for name, pieces in _KINDS.items():
            with path.open("wb") as file:
                file.write(b"...")  # so that it is of no known kind
                for piece in pieces():
                    if not file.write(piece[: size - file.tell()]) and file.tell() == size:
                        break
            rows.append(_row(name, [path]) | _records(path))
        path.write_bytes(Path(__file__).read_bytes()[:_SMALL_BYTES])
        rows.append(_row(f"{_SMALL_FILES:,} small files", [path] * _SMALL_FILES))
    print(tabulate(rows, headers="keys", floatfmt=".2f"))


if __name__ == "__main__":
    main()
