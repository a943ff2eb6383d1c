"""The job that writes a file's faces as PNG pictures, at full size."""

import hashlib
import os
from functools import partial

import cv2

from facesieve.engine.damage import problem
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import outputs
from facesieve.engine.medium import full_size
from facesieve.engine.reports.crops import crop
from facesieve.engine.revisit.job import Reopened, Work, serve_job


def start(folder: bytes) -> Work:
    return partial(_write_crops, os.fsdecode(folder))


def _write_crops(folder: str, file: Reopened) -> tuple[dict[str, str], str | None]:
    """The record's `id` lists a name for each of its faces.

    Gives the SHA-256 of each crop by its name, and why any others are missing.
    """
    digests: dict[str, str] = {}
    try:
        for frame, numbers in file.faces_by_picture(full_size):
            for number in numbers:
                pixels = cv2.cvtColor(crop(frame, file.record.faces[number]), cv2.COLOR_RGB2BGR)
                name, png = file.record.id[number], cv2.imencode(".png", pixels)[1].tobytes()
                with outputs.creating(os.path.join(folder, name)) as write:
                    write(png)
                digests[name] = hashlib.sha256(png).hexdigest()
    except EvidenceError as error:
        return digests, problem(error).error
    return digests, None


if __name__ == "__main__":
    serve_job(bytes, start)
