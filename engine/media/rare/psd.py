"""The merged picture of a Photoshop file that Pillow cannot decode: 16 or 32 bits, or PSB."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import from_inks, from_linear, reduced_frame, to_8_bits

_RGB, _CMYK = 3, 4
_CHANNELS = {1: 1, _RGB: 3, _CMYK: 4, 7: 1, 8: 1, 9: 1}  # that are read, by colour mode
_SAMPLES = {8: "u1", 16: ">u2", 32: ">f4"}
_PLAIN, _RUN_LENGTHS = 0, 1


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data = read_whole(stream)
    version, stored, height, width, bits, mode = struct.unpack_from(">4xH6xHIIHH", data)
    check_size(width, height)
    channels, kind = _CHANNELS[mode], np.dtype(_SAMPLES[bits])
    at = 26
    for size in (4, 4, 4 * version):  # the palette, the resources and the layers
        at += size + int.from_bytes(data[at : at + size])
    (compression,), at = struct.unpack_from(">H", data, at), at + 2
    size = channels * height * width * kind.itemsize
    if compression == _RUN_LENGTHS:
        lengths = np.frombuffer(data, f">u{2 * version}", stored * height, at)
        at += lengths.nbytes
        packed = data[at : at + int(lengths[: channels * height].sum())]
        planes = bytes(imagecodecs.packbits_decode(packed, out=min(size, 64 * len(packed))))
    elif compression == _PLAIN:
        planes = data[at : at + size]
    else:
        raise EvidenceError("there is no decoder for the PSD file's compression")
    if len(planes) * channels < size:
        raise EvidenceError("the PSD file is truncated")
    whole = np.frombuffer(planes.ljust(size, b"\0"), kind).reshape(channels, height, width)
    samples = np.ascontiguousarray(np.moveaxis(whole, 0, -1), kind.newbyteorder("="))
    pixels = from_linear(samples, 1) if bits == 32 else to_8_bits(samples)
    yield reduced_frame(from_inks(pixels) if mode == _CMYK else pixels, scale_needed)
    if len(planes) < size:
        raise EvidenceError("the PSD file is truncated")
