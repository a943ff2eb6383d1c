"""A worker of `gpu_feeding`: its main thread decodes, and its lanes send the frames on."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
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


def main() -> None:
    orders, replies = take_pipes()
    while body := messages.receive(orders):
        order = msgspec.msgpack.decode(body, type=Round)
        # Only that a kernel is named matters here, since none is launched.
        os.environ["FACESIEVE_KERNEL"] = __file__ if order.device_resizes else ""
        finder = Finder(order.recipe)
        pending: deque[Future[list[Face]]] = deque()
        with ThreadPoolExecutor(finder.lanes) as lanes:
            for file in order.files:
                frame = next(medium.frames("jpeg", Path(file).read_bytes(), finder.scale_needed))
                if order.feeds:
                    pending.append(lanes.submit(finder.find, frame))
                if len(pending) > finder.lanes + 1:
                    pending.popleft().result()
        for future in pending:
            future.result()
        finder.close()
        messages.send(replies, order)


if __name__ == "__main__":
    main()
