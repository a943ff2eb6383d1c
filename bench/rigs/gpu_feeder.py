"""A worker of `gpu_feeding`: it decodes files, and searches their frames in lanes."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from facesieve.engine import medium
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.worker import messages
from facesieve.engine.worker.__main__ import take_pipes
from facesieve.engine.recipe import Recipe

_TAKEN = 2  # files at a time


class Round(msgspec.Struct):
    recipe: Recipe
    files: list[str]
    tally: str  # an empty file, by whose length the workers share the files out
    feeds: bool  # otherwise it only decodes
    device_resizes: bool


class Done(msgspec.Struct):
    faces: int


def main() -> None:
    orders, replies = take_pipes()
    replies.flush()  # the greeting
    finders: dict[bytes, Finder] = {}
    while body := messages.receive(orders):
        order = msgspec.msgpack.decode(body, type=Round)
        if body not in finders:
            # Only that a kernel is named matters here, since none is launched.
            os.environ["FACESIEVE_KERNEL"] = __file__ if order.device_resizes else ""
            finders[body] = Finder(order.recipe)
        messages.send(replies, Done(_faces(finders[body], order)))


def _faces(finder: Finder, order: Round) -> int:
    assert finder.lanes
    faces: list[Face] = []

    def finish(find: Callable[[], list[Face]]) -> None:
        faces.extend(find())

    new = finder.new_pixels if order.feeds else None
    for content in _share_of(order):
        for frame in medium.frames("jpeg", content, finder.scale_needed, new=new):
            if order.feeds:
                find, size = finder.begin(frame)
                finder.lanes.start(partial(finish, find), size)
    finder.lanes.finish()
    return len(faces)


def _share_of(order: Round) -> Iterator[bytes]:
    with open(order.tally, "ab", buffering=0) as tally:
        while (end := tally.write(bytes(_TAKEN)) and tally.tell()) - _TAKEN < len(order.files):
            for file in order.files[end - _TAKEN : end]:
                yield Path(file).read_bytes()


if __name__ == "__main__":
    main()
