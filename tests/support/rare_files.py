"""Makes small files of the rarer formats in memory."""

import io
import struct
import zlib

import av
import imagecodecs
import numpy as np
import tifffile
from astc_encoder import ASTCConfig, ASTCContext, ASTCImage, ASTCProfile, ASTCSwizzle, ASTCType

from support.media_files import encode


def _opaque(pixels):
    return np.dstack([pixels, np.full_like(pixels[..., 0], 255)])


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def cgbi(pixels):
    height, width = pixels.shape[:2]
    rows = np.pad(_opaque(pixels[..., ::-1]).reshape(height, -1), ((0, 0), (1, 0)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"CgBI", b"\x50\0\x20\x06")
        + chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, 6))
        + chunk(b"IDAT", zlib.compress(rows.tobytes(), wbits=-15))
        + chunk(b"IEND", b"")
    )


def astc(pixels):
    image = ASTCImage(ASTCType.U8, *pixels.shape[1::-1], data=_opaque(pixels).tobytes())
    context = ASTCContext(ASTCConfig(ASTCProfile.LDR, 4, 4, quality=0))
    return context.compress(image, ASTCSwizzle())


def ktx(pixels, packed=True):
    """KTX 1, which iOS compresses with LZFSE."""
    content, notes = astc(pixels), b""
    if packed:
        content, notes = bytes(imagecodecs.lzfse_encode(content)), b"\x18\0\0\0Compression_APPLE"
        content, notes = struct.pack("<II", 1, len(content)) + content, notes.ljust(28, b"\0")
    fields = 0x04030201, 0, 1, 0, 0x93B0, 0x1908, *pixels.shape[1::-1], 0, 0, 1, 1, len(notes)
    return b"\xabKTX 11\xbb\r\n\x1a\n" + struct.pack("<13I", *fields) + notes + bytes(4) + content


def apple_ktx(pixels, first_axis=None):
    """`first_axis` is the one that takes the lowest bit of a block's place in its tile."""
    content = astc(pixels)
    if first_axis:
        padded = np.pad(pixels, [(0, -side % 128) for side in pixels.shape[:2]] + [(0, 0)])
        down, across = (side // 128 for side in padded.shape[:2])
        bits = np.frombuffer(astc(padded), "V16").reshape(down, *[2] * 5, across, *[2] * 5)
        pairs = [(1 + n, 7 + n) if first_axis == "x" else (7 + n, 1 + n) for n in range(5)]
        content = bits.transpose(0, 6, *np.ravel(pairs)).tobytes() + bytes(16)
    content = bytes(imagecodecs.lzfse_encode(content))
    head = struct.pack("<16x9I", 0x93B0, 0x1908, *pixels.shape[1::-1], 0, 0, 1, 0, bool(first_axis))
    sizes = struct.pack("<I4sI", len(content) + 4, b"LZFS", len(content))
    return b"AAPL\r\n\x1a\n" + struct.pack("<I4s", len(head), b"HEAD") + head + sizes + content


def psd(pixels, packed=False, version=1):
    """Of 16 bits. Version 2 is PSB."""
    height, width = pixels.shape[:2]
    planes = (np.moveaxis(pixels, -1, 0) * np.uint16(257)).astype(">u2")
    rows = [row.tobytes() for row in planes.reshape(-1, width)]
    if packed:
        rows = [bytes(imagecodecs.packbits_encode(row)) for row in rows]
        rows.insert(0, b"".join(len(row).to_bytes(2 * version) for row in rows))
    header = b"8BPS" + struct.pack(">H6xHIIHH", version, 3, height, width, 16, 3)
    return header + bytes(8 + 4 * version) + packed.to_bytes(2) + b"".join(rows)


def tiff(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), bigtiff=True, byteorder=">") as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)
    return file.getvalue()


def by_ffmpeg(pixels, codec, layout):
    encoder = av.CodecContext.create(codec, "w")
    (encoder.height, encoder.width), encoder.pix_fmt = pixels.shape[:2], layout
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode()))


def emf(pixels):
    dib = encode(pixels, "DIB")
    header = struct.pack("<II32x4s44x", 1, 88, b" EMF")
    return header + struct.pack("<II40x4I16x", 81, 80 + len(dib), 80, 40, 120, len(dib) - 40) + dib


def wmf(pixels):
    dib = encode(pixels, "DIB")
    return struct.pack("<3H12xIH22x", 1, 9, 0x300, 14 + len(dib) // 2, 0x0F43) + dib


def every_kind(pixels):
    """The format and the content of each."""
    return {
        "cgbi": ("png", cgbi(pixels)),
        "ktx": ("ktx", ktx(pixels)),
        "plain ktx": ("ktx", ktx(pixels, packed=False)),
        "apple ktx": ("ktx", apple_ktx(pixels)),
        "ktx tiled by x": ("ktx", apple_ktx(pixels, "x")),
        "ktx tiled by y": ("ktx", apple_ktx(pixels, "y")),
        "psd": ("psd", psd(pixels)),
        "packed psd": ("psd", psd(pixels, packed=True)),
        "psb": ("psd", psd(pixels, packed=True, version=2)),
        "bigtiff": ("tiff", tiff(pixels, compression="lzw")),
        "jpeg bigtiff": ("tiff", tiff(pixels, compression="jpeg", tile=(32, 32))),
        "float tiff": (
            "tiff",
            bytes(imagecodecs.tiff_encode(pixels / np.float32(255), photometric="rgb")),
        ),
        "jpeg-ls": ("jpeg", by_ffmpeg(pixels, "jpegls", "rgb24")),
        "jxr": ("jxr", bytes(imagecodecs.jpegxr_encode(pixels))),
        "dpx": ("dpx", by_ffmpeg(pixels, "dpx", "rgb24")),
        "pam": ("pam", by_ffmpeg(pixels, "pam", "rgba")),
        "sgi": ("sgi", by_ffmpeg(pixels, "sgi", "rgb24")),
        "sun": ("sun", by_ffmpeg(pixels, "sunrast", "bgr24")),
        "tga": ("tga", by_ffmpeg(pixels, "targa", "bgr24")),
        "xwd": ("xwd", by_ffmpeg(pixels, "xwd", "rgb24")),
        "dib": ("dib", encode(pixels, "DIB")),
        "emf": ("emf", emf(pixels)),
        "wmf": ("wmf", wmf(pixels)),
    }
