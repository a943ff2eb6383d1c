"""Loaded by workers under test: a disk that fails as the file FAILING_DISK says.

That holds a round's name, the number of the first read to fail, and how many fail. Every read
appends a byte to FAILING_DISK.reads. Small files are streamed, as large ones are elsewhere.
"""

import errno
import io
import os
import sys


def _install():
    control, state = os.environ["FAILING_DISK"], {"plan": None, "reads": 0}
    real_read, real_file = os.read, io.FileIO

    def attempt(handle):
        if not os.fstat(handle).st_nlink:  # our own temporary file
            return
        with open(control) as file, open(f"{control}.reads", "a") as tally:
            plan = file.read()
            tally.write(".")
        state["reads"] = state["reads"] + 1 if plan == state["plan"] else 0
        state["plan"] = plan
        first, count = map(int, plan.split()[1:])
        if first <= state["reads"] < first + count:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    class FileIO(real_file):
        def readinto(self, buffer):
            attempt(self.fileno())
            return super().readinto(memoryview(buffer)[: 32 << 10])

    def read(handle, count):
        attempt(handle)
        return real_read(handle, count)

    io.FileIO, os.read = FileIO, read
    from facesieve.engine import container
    from facesieve.engine.files import reads  # noqa: F401

    io.FileIO, container.SMALL_BYTES = real_file, 30_000


if "facesieve.engine.worker" in sys.orig_argv:
    _install()
