"""Makes archives with other programs, and reads evidence as a worker does."""

import hashlib
import os
import random

from facesieve.engine import locator
from facesieve.engine.containers.opener import Opener
from facesieve.engine.task import Action, Task
from facesieve.engine.worker.read import Reading
from support.disk_images import run, tree

ENCRYPTED_RAR = b"Rar!\x1a\x07\0\xce\x99\x73\x80\0\x0d\0" + bytes(6)
FILES = {f"d/{n}.bin": random.Random(n).randbytes(30_000) * (n + 1) for n in range(3)}
FILES |= {"d/é.txt": b"words " * 9000, "last.bin": random.Random(9).randbytes(70_000)}


def rar(target, files, **options):
    import rars

    builder = rars.RarBuilder(**{"compression": 1} | options)
    for name, content in files.items():
        builder.add_bytes(content, name)
    (builder.write_volumes if "volume_size" in options else builder.write)(str(target))
    return target


def packed_by(program, target, files, *options):
    """For a program that takes its options, the archive, and then the files."""
    run(
        program,
        *options,
        target,
        *files,
        cwd=tree(target.parent.with_name(f"{target.parent.name}-source"), files),
    )
    return target


def bsdtar(target, files, format, *options):
    return packed_by("bsdtar", target, files, "--format", format, *options, "-cf")


def read(path):
    """Each record below `path` by its name, with whether a resumed case would try it again."""
    found = {}
    name = os.fsencode(path)
    tasks = [Task(name, locator.escape(str(path)), name)]
    with Opener() as opener:
        while tasks:
            tasks += _follow(tasks.pop(), opener, found)
    return {name.removeprefix(f"{path}").removeprefix("!/"): item for name, item in found.items()}


def _follow(task, opener, found):
    reading = Reading(task, opener)
    outcome, record = reading.outcome, reading.record
    reading.close()
    record, _ = found.setdefault(record.path, (record, False))
    if problem := outcome.problem:
        record.status, record.error = problem.status, problem.error
        found[record.path] = record, problem.retry
    if not (page := outcome.page):
        return []
    found.update({e.record.path: (e.record, e.retry) for e in page.entries if e.record})
    task.action, task.listed, task.expanded = Action.LIST, page.listed, page.expanded
    return [task] * page.more + [entry.task for entry in page.entries if entry.task]


def hashes(found):
    """Of the members that were read whole."""
    return {name: record.sha256 for name, (record, _) in found.items() if name and record.sha256}


def expected(files, folder=""):
    return {folder + name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def fuzz(path, rounds, span=None):
    """Spoils a file many ways. Each must end, and none may look like a mistake of ours."""
    sound, chance = path.read_bytes(), random.Random(0)
    busy = span or [at for at, byte in enumerate(sound) if byte and not 600 < at < len(sound) - 600]
    for _ in range(rounds):
        content = bytearray(sound)
        for _ in range(chance.choice([1, 2, 8])):
            at = min(len(sound) - 1, chance.choice(busy) + chance.choice([0, 0, 1]))
            content[at] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        path.write_bytes(
            content[: chance.randrange(len(content))] if chance.random() < 0.1 else content
        )
        for record, _ in read(path).values():
            assert "a library failed" not in (record.error or ""), record
            assert "out of memory" not in (record.error or ""), record
            assert "read error" not in (record.error or ""), record
