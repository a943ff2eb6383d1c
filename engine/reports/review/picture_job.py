"""The job that makes a report's pictures."""

from functools import partial

import cv2
import numpy as np
import simplejpeg

from facesieve.engine.damage import problem
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Pixels
from facesieve.engine.reports.crops import crop, crop_side
from facesieve.engine.reports.review.pictures import Pictured
from facesieve.engine.revisit.job import Reopened, Work, serve_job

CROP_SIDE = 164  # as the grid shows it
_BEYOND = 226  # the grey past a picture's edge. With it, the face is always the one in the middle


def start(side: int) -> Work:
    return partial(_picture, side)


def _picture(side: int, file: Reopened) -> Pictured:
    faces, made = file.record.faces, Pictured()
    for_crops = CROP_SIDE / min(map(crop_side, faces))

    def scale_needed(width: int, height: int) -> float:
        return min(max(side / max(width, height), for_crops), 1)

    try:
        for frame, numbers in file.faces_by_picture(scale_needed):
            made.frames[numbers[0]] = _jpeg(frame.pixels, side, 70)
            made.crops |= {n: _jpeg(crop(frame, faces[n], _BEYOND), CROP_SIDE, 80) for n in numbers}
    except EvidenceError as error:
        made.error = problem(error).error
    return made


def _jpeg(pixels: Pixels, side: int, quality: int) -> bytes:
    height, width = pixels.shape[:2]
    if (scale := side / max(width, height)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    return bytes(simplejpeg.encode_jpeg(np.array(pixels), quality, colorsubsampling="420"))


if __name__ == "__main__":
    serve_job(int, start)
