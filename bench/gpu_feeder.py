"""A worker of `gpu_feeding`: it decodes files, and searches their frames in lanes."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from facesieve.engine import medium
from facesieve.engine.face import Face
from facesieve.engine.finder import Finder
from facesieve.engine.pipeline import messages
from facesieve.engine.pipeline.worker import take_pipes
from facesieve.engine.recipe import Recipe


class Round(msgspec.Struct):
    recipe: Recipe
    files: list[str]
    feeds: bool  # otherwise it only decodes
    device_resizes: bool


class Done(msgspec.Struct):
    seconds: float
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
        began = time.perf_counter()
        faces = _faces(finders[body], order)
        messages.send(replies, Done(time.perf_counter() - began, faces))


def _faces(finder: Finder, order: Round) -> int:
    assert finder.lanes
    faces: list[Face] = []

    def finish(find: Callable[[], list[Face]]) -> None:
        faces.extend(find())

    contents = (Path(file).read_bytes() for file in order.files)
    new = finder.new_pixels if order.feeds else None
    for content in contents:
        for frame in medium.frames("jpeg", content, finder.scale_needed, new=new):
            if order.feeds:
                find, size = finder.begin(frame)
                finder.lanes.start(partial(finish, find), size)
    finder.lanes.finish()
    return len(faces)


if __name__ == "__main__":
    main()
