"""A worker of `gpu_feeding`: it decodes files, and searches their frames in lanes."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from facesieve.engine import medium
from facesieve.engine.recipe import Recipe
from facesieve.engine.record import Face
from facesieve.engine.runner import Runner
from facesieve.engine.search.finder import Finder
from facesieve.export.child import serve

_TAKEN = 2  # files at a time


class Round(msgspec.Struct):
    recipe: Recipe
    files: list[str]
    tally: str  # an empty file, by whose length the workers share the files out
    feeds: bool  # otherwise it only decodes
    device_resizes: bool


class Done(msgspec.Struct):
    faces: int


_open: dict[bytes, tuple[Finder, Runner]] = {}


def _answer(order: Round) -> Done:
    if (key := msgspec.msgpack.encode(order)) not in _open:
        # Only that a kernel is named matters here, since none is launched.
        os.environ["FACESIEVE_KERNEL"] = __file__ if order.device_resizes else ""
        backend = order.recipe.backend()
        _open[key] = Finder(order.recipe, backend=backend), backend.runner(True, print)
    finder, runner = _open[key]
    faces: list[Face] = []

    def finish(find: Callable[[], list[Face]]) -> None:
        faces.extend(find())

    for content in _share_of(order):
        for frame in medium.frames("jpeg", content, finder.scale_needed):
            if order.feeds:
                find, size = finder.begin(frame)
                runner.start(partial(finish, find), size, more_follows=False)
    runner.finish()
    return Done(len(faces))


def _share_of(order: Round) -> Iterator[bytes]:
    with open(order.tally, "ab", buffering=0) as tally:
        while (end := tally.write(bytes(_TAKEN)) and tally.tell()) - _TAKEN < len(order.files):
            for file in order.files[end - _TAKEN : end]:
                yield Path(file).read_bytes()


if __name__ == "__main__":
    serve(Round, _answer)
