"""From a decoder's samples to an upright RGB frame."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.frame import Frame, Pixels, ScaleNeeded

# The EXIF orientation that turns a picture this many quarters anticlockwise, then also mirrors it.
_TURNED = (1, 8, 3, 6)
_TURNED_AND_MIRRORED = (2, 7, 4, 5)


def orientation_of(quarter_turns: int, mirrored: bool = False) -> int:
    return (_TURNED_AND_MIRRORED if mirrored else _TURNED)[quarter_turns % 4]


def shown_size(width: int, height: int, orientation: int) -> tuple[int, int]:
    return (height, width) if orientation > 4 else (width, height)


def reduction(scale_needed: ScaleNeeded, width: int, height: int, orientation: int = 1) -> int:
    """The largest power of two that the stored size can be divided by."""
    scale = scale_needed(*shown_size(width, height, orientation))
    factor = 1
    while factor * 2 * scale <= 1 and factor * 2 <= min(width, height):
        factor *= 2
    return factor


def shrink(samples: Pixels, factor: int) -> Pixels:
    """Average over squares of a power of two. Halving is OpenCV's fastest exact average."""
    while factor > 1:
        height, width = samples.shape[:2]
        if height % 2 or width % 2:
            samples = cast(
                Pixels,
                cv2.copyMakeBorder(samples, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE),
            )
        size = ((width + 1) // 2, (height + 1) // 2)
        samples = cast(Pixels, cv2.resize(samples, size, interpolation=cv2.INTER_AREA))
        factor //= 2
    return samples


def to_8_bits(samples: NDArray[Any]) -> Pixels:
    """Deep samples often fill only part of their range, so the brightest sets the scale."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0).clip(0)
        top = max(float(samples.max()), 1.0)
        return cast(Pixels, (samples * np.float32(255 / top) + 0.5).astype(np.uint8))
    spare_bits = max(int(samples.max()).bit_length() - 8, 0)
    return cast(Pixels, (samples.clip(0) >> spare_bits).astype(np.uint8))


def from_linear(samples: NDArray[Any], white: float) -> Pixels:
    """Samples that count light, brightened as a screen needs them."""
    light = np.nan_to_num(samples.astype(np.float32) / np.float32(white)).clip(0, 1)
    return cast(Pixels, (light ** np.float32(1 / 2.2) * 255 + 0.5).astype(np.uint8))


def from_inks(inverted: Pixels) -> Pixels:
    """From four inks as Adobe stores them, with 255 for none."""
    return (inverted[..., :3] * inverted[..., 3:].astype(np.uint16) // 255).astype(np.uint8)


def to_rgb(samples: Pixels) -> Pixels:
    """Transparency is dropped, so that it hides nothing, unless it alone draws the picture."""
    channels = 1 if samples.ndim == 2 else samples.shape[2]
    if channels == 3:
        return samples
    if channels in (2, 4) and _is_flat(samples[::16, ::16, :-1]) and _is_flat(samples[..., :-1]):
        alpha = samples[..., -1]
        if alpha.min() < alpha.max():
            samples, channels = (alpha if samples[0, 0, 0] > 127 else ~alpha), 1
    if channels == 4:
        return cast(Pixels, cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB))
    grey = samples if samples.ndim == 2 else samples[..., 0]
    return cast(Pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))


def _is_flat(colours: Pixels) -> bool:
    return bool(colours.min() == colours.max())


def upright_frame(
    samples: Pixels,
    width: int,
    height: int,
    orientation: int = 1,
    index: int = 0,
    time_s: float | None = None,
) -> Frame:
    """`width` and `height` are the full size as stored; `samples` may be reduced."""
    pixels: Any = to_rgb(samples)
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    if flip := (orientation - 1) % 4:
        pixels = cv2.flip(pixels, (1, -1, 0)[flip - 1])
    return Frame(
        np.ascontiguousarray(pixels), *shown_size(width, height, orientation), index, time_s
    )


def reduced_frame(samples: NDArray[Any], scale_needed: ScaleNeeded, index: int = 0) -> Frame:
    """For decoders that return the whole picture, already upright."""
    height, width = samples.shape[:2]
    reduced = shrink(to_8_bits(samples), reduction(scale_needed, width, height))
    return upright_frame(reduced, width, height, index=index)
