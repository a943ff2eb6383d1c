"""Labelled photos, changed to resemble the conditions that real evidence is found in."""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import simplejpeg
from numpy.typing import ArrayLike

from facesieve.bench.accuracy.datasets import Boxes
from facesieve.engine.frame import Pixels

Chance = np.random.Generator
Changed = tuple[Pixels, Boxes]
Change = Callable[[Pixels, Boxes, Chance], Changed]

_CAMERA, _SCREEN, _PAGE = (4032, 3024), (1920, 1080), (1654, 2339)  # the page is A4 at 200 dpi
_PASSPORT_PHOTO = (276, 354)


def changed(name: str, pixels: Pixels, boxes: Boxes, seed: int) -> tuple[bytes, Boxes]:
    """A JPEG file, and where each face went. A face that was cut away has a box of NaN."""
    pixels, boxes = CONDITIONS[name](pixels, boxes, np.random.default_rng(seed))
    return _jpeg(pixels, 92), boxes.astype(np.float32)


def _jpeg(pixels: Pixels, quality: int) -> bytes:
    data: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, "RGB", "420")
    return data


def _levels(values: ArrayLike, noise: float, chance: Chance) -> Pixels:
    values = np.asarray(values, np.float32)
    grain = chance.standard_normal(values.shape, np.float32)
    return np.asarray(np.rint(values + noise * grain).clip(0, 255), np.uint8)


def _scaled(pixels: Pixels, boxes: Boxes, across: float, down: float) -> Changed:
    method = cv2.INTER_AREA if across < 1 else cv2.INTER_LINEAR
    scaled = np.asarray(
        cv2.resize(pixels, None, fx=across, fy=down, interpolation=method), np.uint8
    )
    return scaled, boxes * np.array([across, down] * 2, np.float32)


def _pasted(pixels: Pixels, boxes: Boxes, frame: Pixels, chance: Chance) -> Changed:
    height, width = pixels.shape[:2]
    x, y = chance.integers([frame.shape[1] - width + 1, len(frame) - height + 1])
    frame[y : y + height, x : x + width] = pixels
    return frame, boxes + np.array([x, y] * 2, np.float32)


def _blank(size: tuple[int, int], level: int) -> Pixels:
    return np.full((size[1], size[0], 3), level, np.uint8)


def _around_largest(pixels: Pixels, boxes: Boxes, margins: tuple[float, float]) -> Changed:
    """Margins are shares of the face's height."""
    largest = int(np.argmax(boxes[:, 3] - boxes[:, 1]))
    box = boxes[largest]
    reach = (box[3] - box[1]) * np.array([-margins[0], -margins[1], *margins])
    x1, y1, x2, y2 = np.clip(box + reach, 0, pixels.shape[1::-1] * 2).astype(int)
    moved = np.full_like(boxes, np.nan)
    moved[largest] = box - [x1, y1, x1, y1]
    return pixels[y1 : y2 + 1, x1 : x2 + 1], moved


def _turned(pixels: Pixels, boxes: Boxes, chance: Chance, turns: tuple[int, ...]) -> Changed:
    for _ in range(chance.choice(turns)):
        x1, y1, x2, y2 = boxes.T
        boxes = np.stack([y1, pixels.shape[1] - x2, y2, pixels.shape[1] - x1], axis=1)
        pixels = np.rot90(pixels)
    return pixels, boxes


def _mirrored(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    x1, y1, x2, y2 = boxes.T
    return pixels[:, ::-1], np.stack([pixels.shape[1] - x2, y1, pixels.shape[1] - x1, y2], axis=1)


def _tilted(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    """On a black square that holds the whole photo. Boxes keep their size."""
    height, width = pixels.shape[:2]
    side = round((width + height) / math.sqrt(2))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), chance.choice([-45.0, 45.0]), 1)
    matrix[:, 2] += (side - width) / 2, (side - height) / 2
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    shifts = centres @ matrix[:, :2].T + matrix[:, 2] - centres
    return np.asarray(cv2.warpAffine(pixels, matrix, (side, side))), boxes + np.tile(shifts, 2)


def _dark(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return _levels(np.float32(0.08) * pixels, 1.5, chance), boxes


def _dark_with_caption(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    pixels, _ = _dark(pixels, boxes, chance)
    pixels[: len(pixels) // 20, : pixels.shape[1] // 2] = 255
    return pixels, boxes


def _distant(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return _pasted(pixels[: _CAMERA[1]], boxes, _blank(_CAMERA, 128), chance)


def _backlit(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    """Each person, taken to be three faces wide, is in shadow before a glare."""
    shadow = np.zeros(pixels.shape[:2], np.float32)
    for x1, y1, x2, y2 in boxes.astype(int):
        shadow[max(0, y1 - (y2 - y1) // 2) :, max(0, 2 * x1 - x2) : 2 * x2 - x1] = 1
    share = np.asarray(cv2.blur(shadow, (25, 25)))[..., None]
    return _levels((0.6 - 0.48 * share) * pixels + 130 - 122 * share, 0, chance), boxes


def _hazy(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return _levels(np.float32(0.15) * pixels + 180, 1.5, chance), boxes


def _blurred(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), 4)), boxes


def _compressed(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return simplejpeg.decode_jpeg(_jpeg(pixels, 5)), boxes


def _infrared(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    """The red channel alone, with pale skin and grain."""
    return _levels(255 * (pixels[..., :1] / np.float32(255)) ** 0.6, 6, chance).repeat(3, 2), boxes


def _half_width(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    return _scaled(pixels, boxes, 0.5, 1)


def _thumbnail(pixels: Pixels, boxes: Boxes, chance: Chance, side: int = 128) -> Changed:
    scale = side / max(pixels.shape)
    return _scaled(pixels, boxes, scale, scale)


def _close_up(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    pixels, boxes = _around_largest(pixels, boxes, (0.05, 0.05))
    return _scaled(pixels, boxes, 1000 / len(pixels), 1000 / len(pixels))


def _in_gallery(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    """A tile of 240 pixels on a screen of others, which show its background."""
    tile = cv2.resize(pixels[: len(pixels) // 8, : pixels.shape[1] // 8], (232, 232))
    tile = cv2.copyMakeBorder(tile, 4, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    screen = np.tile(np.asarray(tile, np.uint8), (5, 8, 1))[: _SCREEN[1]]
    return _pasted(*_thumbnail(pixels, boxes, chance, 240), screen, chance)


def _on_page(pixels: Pixels, boxes: Boxes, chance: Chance) -> Changed:
    """A passport photo among lines of print."""
    page = _blank(_PAGE, 245)
    for y in range(200, _PAGE[1] - 200, 60):
        words = "".join(chance.choice(list("aeinorst  "), 75))
        cv2.putText(page, words, (150, y), cv2.FONT_HERSHEY_SIMPLEX, 1, (30, 30, 30), 2)
    pixels, boxes = _around_largest(pixels, boxes, (0.3, 0.4))
    scale = min(_PASSPORT_PHOTO[0] / pixels.shape[1], _PASSPORT_PHOTO[1] / len(pixels))
    return _pasted(*_scaled(pixels, boxes, scale, scale), page, chance)


CONDITIONS: dict[str, Change] = {
    "sideways": partial(_turned, turns=(1, 3)),
    "tilted": _tilted,
    "dark": _dark,
    "distant": _distant,
    "close-up": _close_up,
    "thumbnail": _thumbnail,
    "large and turned": partial(_turned, turns=(1, 2, 3)),
    "upside down": partial(_turned, turns=(2,)),
    "mirrored": _mirrored,
    "dark with a caption": _dark_with_caption,
    "backlit": _backlit,
    "hazy": _hazy,
    "blurred": _blurred,
    "compressed": _compressed,
    "infrared": _infrared,
    "half-width": _half_width,
    "in a gallery": _in_gallery,
    "on a page": _on_page,
}
OF_LARGE_FACES = ("close-up", "thumbnail", "large and turned", "in a gallery")
