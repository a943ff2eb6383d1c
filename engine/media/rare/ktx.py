"""Textures in KTX 1 and in Apple's variant, in which iOS keeps its snapshots of apps."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np
from astc_encoder import (
    ASTCConfig,
    ASTCConfigFlags,
    ASTCContext,
    ASTCImage,
    ASTCProfile,
    ASTCSwizzle,
    ASTCType,
)

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import reduced_frame

_SIDES = "4x4 5x4 5x5 6x5 6x6 8x5 8x6 8x8 10x5 10x6 10x8 10x10 12x10 12x12"
# ASTC's block sizes, by OpenGL's number for the format, linear or sRGB.
_BLOCKS = {
    first + number: tuple(map(int, sides.split("x")))
    for first in (0x93B0, 0x93D0)
    for number, sides in enumerate(_SIDES.split())
}
_PLAIN = {0x1907: 3, 0x8051: 3, 0x8C41: 3, 0x1908: 4, 0x8058: 4, 0x8C43: 4}  # bytes a pixel
_BLOCK_BYTES = 16
_TILE = 32  # blocks on a side


class _Texture(NamedTuple):
    kind: int
    width: int
    height: int
    layers: int
    content: bytes
    is_packed: bool  # with LZFSE
    is_tiled: bool = False


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    texture = _read(read_whole(stream))
    width, height = texture.width, texture.height
    check_size(width, height)
    if texture.kind in _BLOCKS:
        pixels, is_whole = _astc(texture)
    elif channels := _PLAIN.get(texture.kind):
        row_bytes = -(-width * channels // 4) * 4
        content, is_whole = _content(texture, row_bytes * height)
        rows = np.frombuffer(content, np.uint8).reshape(height, row_bytes)
        pixels = rows[:, : width * channels].reshape(height, width, channels)
    else:
        raise EvidenceError(f"there is no decoder for KTX textures of kind {texture.kind:#x}")
    yield reduced_frame(np.ascontiguousarray(pixels[:height, :width]), scale_needed)
    if not is_whole:
        raise EvidenceError("the KTX texture is truncated")
    if texture.layers > 1:
        raise EvidenceError(f"only the first of the texture's {texture.layers} layers is decoded")


def probe(format: str, stream: BinaryIO) -> Header:
    texture = _read(read_whole(stream))
    return Header(texture.width, texture.height)


def _read(data: bytes) -> _Texture:
    if data.startswith(b"AAPL"):
        return _read_apple(data)
    if not data.startswith(b"\xabKTX 11"):
        raise EvidenceError("there is no decoder for KTX 2 textures")
    order = "<" if data[12] == 1 else ">"
    kind, _, width, height, *layers, _, notes = struct.unpack_from(order + "9I", data, 28)
    is_packed = b"Compression_APPLE" in data[64 : 64 + notes]
    content = data[64 + notes + (12 if is_packed else 4) :]
    return _Texture(kind, width, height, max(layers), content, is_packed)


def _read_apple(data: bytes) -> _Texture:
    """A row of chunks, each after its size and name."""
    at, head = 8, b""
    while at + 8 <= len(data):
        size, name = struct.unpack_from("<I4s", data, at)
        body, at = data[at + 8 : at + 8 + size], at + 8 + size
        if name == b"HEAD":
            head = body.ljust(52, b"\0")
        elif name in (b"LZFS", b"astc", b"ASTC") and head:
            kind, _, width, height, *layers, _, tiled = struct.unpack_from("<9I", head, 16)
            return _Texture(kind, width, height, max(layers), body[4:], name == b"LZFS", tiled == 1)
    raise EvidenceError("damaged KTX: it holds no texture")


def _content(texture: _Texture, size: int) -> tuple[bytes, bool]:
    """`size` bytes, and whether the file held them all."""
    content = texture.content
    if texture.is_packed:  # the room is for smaller copies that may follow
        content = bytes(imagecodecs.lzfse_decode(content, out=bytearray(2 * size + 4096)))
    if len(content) * 64 < size:
        raise EvidenceError("the KTX texture is truncated")
    return content[:size].ljust(size, b"\0"), len(content) >= size


def _astc(texture: _Texture) -> tuple[Pixels, bool]:
    wide, high = _BLOCKS[texture.kind]
    unit = _TILE if texture.is_tiled else 1
    across = -(-texture.width // (wide * unit)) * unit
    down = -(-texture.height // (high * unit)) * unit
    check_size(across * wide, down * high)
    content, is_whole = _content(texture, across * down * _BLOCK_BYTES)
    config = ASTCConfig(ASTCProfile.LDR, wide, high, flags=ASTCConfigFlags.DECOMPRESS_ONLY)
    context = ASTCContext(config)

    def decoded(blocks: bytes) -> Pixels:
        image = ASTCImage(ASTCType.U8, across * wide, down * high)
        # Not `ASTCSwizzle.from_str`, which changes its argument in place, for the whole process.
        context.decompress(blocks, image, ASTCSwizzle())
        return np.frombuffer(image.data or b"", np.uint8).reshape(down * high, across * wide, 4)

    if not texture.is_tiled:
        return decoded(content), is_whole
    # Devices differ in the order, and the file does not say. The right one gives the fewest seams.
    pictures = (decoded(_untiled(content, across, down, swapped)) for swapped in (False, True))
    return min(pictures, key=lambda pixels: _seams(pixels, wide)), is_whole


def _untiled(content: bytes, across: int, down: int, swapped: bool) -> bytes:
    """In a tile, a block's place is the bits of its x and of its y, taken in turns."""
    spread = sum((np.arange(_TILE) >> bit & 1) << 2 * bit for bit in range(5))
    y, x = np.ogrid[:down, :across]
    tile = y // _TILE * (across // _TILE) + x // _TILE
    low, high = (y, x) if swapped else (x, y)
    places = tile * _TILE**2 + np.take(spread, low % _TILE) + 2 * np.take(spread, high % _TILE)
    return bytes(np.frombuffer(content, np.uint8).reshape(-1, _BLOCK_BYTES)[places])


def _seams(pixels: Pixels, wide: int) -> float:
    return float(
        np.abs(pixels[:, wide::wide].astype(np.int16) - pixels[:, wide - 1 : -1 : wide]).mean()
    )
