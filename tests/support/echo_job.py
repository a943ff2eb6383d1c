"""A job for tests of the revisiting pool. It says what it saw, and misbehaves when a file asks."""

import faulthandler
import os
import time

from facesieve.engine.containers.archives import compressed
from facesieve.engine.revisit.job import serve_job
from facesieve.export.errors import ConfigError, RunError


def start(log):
    if not log:
        raise ConfigError("no log")
    decompressed = compressed.decompressed

    def note(event):
        with open(log, "a") as file:
            file.write(f"{event}\n")

    def work(file):
        content = file.stream.read()
        note("work")
        if content == b"SEGFAULT":
            faulthandler._sigsegv()
        if content == b"FULL":
            raise RunError("the disk is full")
        if content.startswith(b"GROW"):
            with open(file.record.locator, "ab") as evidence:
                evidence.write(b"more")
        for _ in range(40 * (content == b"LONG")):
            time.sleep(0.1)
            file.progress()
        time.sleep(1000 if content == b"SLEEP" else 0.05 * content.startswith(b"SLOW"))
        return content, os.getpid()

    compressed.decompressed = lambda *what: note("unpack") or decompressed(*what)
    return work


if __name__ == "__main__":
    serve_job(str, start)
