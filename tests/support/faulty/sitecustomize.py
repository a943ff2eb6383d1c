"""Loaded by workers under test: a quick stand-in detector, and faults that a file can ask for.

The crashes, hangs and allocations are real. See support/scans.py.
"""

import ctypes
import faulthandler
import os
import sys
import time
from types import ModuleType, SimpleNamespace


def _note(event):
    with open(os.environ["FAULTY_LOG"], "a") as log:
        log.write(f"{event} {os.getpid()}\n")


def _misbehave(content):
    if b"SEGFAULT" in content:
        faulthandler._sigsegv()  # on Windows, ctypes would turn its own fault into an exception
    if b"SLEEP" in content:
        time.sleep(1000)
    if b"SPIN" in content:  # holds the interpreter's lock, as a native decoder may
        _note("spin")
        ctypes.PyDLL(None).sleep(1000)
    if b"HOARD" in content:
        hoard = b"x" * (400 << 20)
        time.sleep(1000)
        del hoard
    fixed = os.environ["FAULTY_LOG"] + ".fixed"
    while b"UNTIL-RELEASED" in content and not os.path.exists(fixed):
        time.sleep(0.05)
    if b"UNTIL-FIXED" in content and not os.path.exists(fixed):
        os._exit(3)
    if b"MISTAKE" in content and not os.path.exists(fixed):
        raise TypeError("open() got an unexpected keyword argument")
    if b"UNREADABLE" in content and not os.path.exists(fixed):
        raise ValueError("an unknown codec")


def _install():
    from facesieve.engine import medium
    from facesieve.engine.errors import EvidenceError
    from facesieve.engine.record import Face
    from facesieve.export.errors import RunError

    def frames(format, content, scale_needed, fps):
        content = content if isinstance(content, bytes) else content.seek(0) or content.read(1000)
        _misbehave(content)
        for index in range(20 if b"LONG" in content else 1):
            time.sleep(0.1 if b"LONG" in content else 0.02 if b"SLOW" in content else 0)
            pixels = memoryview(content)
            yield SimpleNamespace(pixels=pixels, width=len(content), height=1, index=index)
        if b"TORN" in content:
            raise EvidenceError("torn")

    class Finder:
        def __init__(self, recipe, backend):
            if fault == "load":
                ctypes.string_at(0)

        def scale_needed(self, width, height):
            return 1.0

        def smallest_face(self, width, height):
            return 1.0

        def begin(self, frame):
            return lambda: self.find(frame), 0

        def find(self, frame):
            if b"NAN" in bytes(frame.pixels):
                raise RunError("the runtime returned NaN")
            _note("find")
            return [Face((0.0, 0.0, float(frame.width), 1.0), 0.9, [], frame.index)]

    fault = os.environ.get("FAULTY_START")
    if fault == "import":
        print("ImportError: no such library", file=sys.stderr, flush=True)
        os._exit(1)
    print("chatter on stdout", flush=True)
    medium.frames = frames
    matching = sys.modules["facesieve.engine.recognition.matching"] = ModuleType("matching")
    matching.open_finder = Finder


if "facesieve.engine.worker" in sys.orig_argv:
    _install()
