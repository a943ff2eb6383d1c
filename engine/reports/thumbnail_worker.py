"""The process that makes thumbnails."""

import hashlib
import os
from functools import cache

import cv2
import numpy as np
import simplejpeg

from facesieve.engine import medium
from facesieve.engine.case import UNKNOWN_TRACK
from facesieve.engine.containers.opener import Opener
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads
from facesieve.engine.frame import Frame
from facesieve.engine.media.video import count_tracks
from facesieve.engine.record import Face, Record, readable
from facesieve.engine.reports.thumbnails import Thumbnail, ThumbnailRequest
from facesieve.export.child import serve

SIDE = 240
_BOX_COLOUR = (0, 255, 0)


def thumbnail(record: Record, fps: float, opener: Opener) -> bytes:
    best = max(record.faces, key=lambda face: (face.match or -1, face.score))
    if record.sha256 is None:
        raise EvidenceError("the scan did not read the file to its end, so it has no hash to check")
    faces = [face for face in record.faces if (face.track, face.frame) == (best.track, best.frame)]
    with reads.checked(), opener.reopen(record.locator) as stream:
        digest = hashlib.sha256()
        for piece in opener.pieces(stream):
            digest.update(piece)
        if digest.hexdigest() != record.sha256:
            raise EvidenceError("the file has changed since it was scanned")
        if best.track == UNKNOWN_TRACK and count_tracks(str(record.format), stream) > 1:
            raise EvidenceError("this earlier record does not say which video track shows the face")
        for frame in medium.frames(str(record.format), stream, _scale, fps):
            if (frame.track, frame.index) == (max(best.track, 0), best.frame):
                return _draw(frame, faces)
    raise EvidenceError(f"frame {best.frame} cannot be decoded again")


def _scale(width: int, height: int) -> float:
    return min(SIDE / max(width, height), 1)


def _draw(frame: Frame, faces: list[Face]) -> bytes:
    scale = _scale(frame.width, frame.height)
    size = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
    pixels = np.array(cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA))
    for face in faces:
        x1, y1, x2, y2 = (round(edge * scale) for edge in face.box)
        cv2.rectangle(pixels, (x1, y1), (x2, y2), _BOX_COLOUR, 2)
    return bytes(simplejpeg.encode_jpeg(pixels, 75, colorsubsampling="420"))


_opener = cache(Opener)


def _answer(request: ThumbnailRequest) -> Thumbnail:
    try:
        opener = _opener(os.fsdecode(request.spill_folder))
        return Thumbnail(thumbnail(request.record, request.fps, opener))
    except Exception as error:
        return Thumbnail(error=readable(str(error) or type(error).__name__))


if __name__ == "__main__":
    serve(ThumbnailRequest, _answer)
