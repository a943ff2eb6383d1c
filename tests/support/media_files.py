"""Makes small media files in memory, and decodes them."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.container import HEAD_BYTES
from facesieve.engine.errors import EvidenceError

# How a picture is stored so that each EXIF orientation shows it upright.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, 1),
    7: lambda a: a.swapaxes(0, 1)[::-1, ::-1],
    8: lambda a: np.rot90(a, -1),
}


def encode(pixels, format, mode=None, more=(), **options):
    image = Image.fromarray(np.ascontiguousarray(pixels))
    if more:
        options |= {"save_all": True, "append_images": [Image.fromarray(each) for each in more]}
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, format, **options)
    return file.getvalue()


def exif_with(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def decode(content, scale=1.0, **options):
    """The frames, and the error that followed them if there was one."""
    head = content[:HEAD_BYTES]
    format, frames = medium.sniff(head) or medium.sniff_fragment(head), []
    try:
        frames.extend(medium.frames(format, content, lambda w, h: scale, **options))
    except EvidenceError as error:
        return frames, error
    return frames, None


def only_frame(content, scale=1.0):
    (frame,), error = decode(content, scale)
    assert error is None
    assert frame.pixels.flags.c_contiguous
    assert frame.pixels.dtype == np.uint8
    return frame


def difference(pixels, expected):
    """The mean gap in grey levels, once `expected` is brought to the same size."""
    resized = Image.fromarray(np.ascontiguousarray(expected)).resize(
        pixels.shape[1::-1], Image.Resampling.BOX
    )
    return np.abs(pixels.astype(int) - np.asarray(resized)).mean()


def video(pictures, format="mp4", codec="libx264", rate=25, turn=None, muxer=None, **options):
    """`turn` is the rotation anticlockwise and the mirroring that a player should apply."""
    file = io.BytesIO()
    with av.open(file, "w", format=format, options=muxer) as container:
        stream = container.add_stream(codec, rate, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.thread_count = 1
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def tracks(*pictures):
    """A Matroska file with a video track for each picture."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as container:
        streams = [
            container.add_stream("mpeg4", 25, width=each.shape[1], height=each.shape[0])
            for each in pictures
        ]
        for pixels, stream in zip(pictures, streams, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            container.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


def _box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind) + body


def heic(pixels, transforms=(), tile=256):
    """A grid of HEVC tiles, as phones write. `transforms` are (box type, value)."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, ((0, -height % tile), (0, -width % tile), (0, 0)), "edge")
    rows, columns = padded.shape[0] // tile, padded.shape[1] // tile
    tiles = padded.reshape(rows, tile, columns, tile, 3).swapaxes(1, 2).reshape(-1, tile, tile, 3)
    x265 = {"preset": "ultrafast", "crf": "16", "x265-params": "keyint=1:log-level=none:pools=none"}
    with av.open(io.BytesIO(video(tiles, codec="libx265", **x265))) as container:
        setup = container.streams.video[0].codec_context.extradata
        contents = [bytes(packet) for packet in container.demux() if packet.size]
    contents.insert(0, struct.pack(">BBBBHH", 0, 0, rows - 1, columns - 1, width, height))
    count, full = len(contents), bytes(4)
    numbers = range(1, count + 1)

    properties = [
        _box(b"hvcC", setup),
        _box(b"ispe", full, struct.pack(">II", tile, tile)),
        _box(b"colr", b"nclx", struct.pack(">HHHB", 1, 13, 6, 0)),
        _box(b"ispe", full, struct.pack(">II", width, height)),
        *(_box(kind, value if kind == b"clap" else bytes([value])) for kind, value in transforms),
    ]
    owned = [[3, 4, *range(0x85, 0x85 + len(transforms))]] + [[0x81, 2, 3]] * (count - 1)
    starts = np.cumsum([0, *map(len, contents)]) + 32
    entries = (
        _box(b"infe", struct.pack(">B2xBHH4sx", 2, n > 1, n, 0, b"hvc1" if n > 1 else b"grid"))
        for n in numbers
    )
    places = (struct.pack(">HHHII", n, 0, 1, starts[n - 1], len(contents[n - 1])) for n in numbers)
    links = (struct.pack(">HB", n, len(owned[n - 1])) + bytes(owned[n - 1]) for n in numbers)
    meta = _box(
        b"meta",
        full,
        _box(b"hdlr", bytes(8), b"pict", bytes(13)),
        _box(b"pitm", full, b"\0\1"),
        _box(b"iinf", full, count.to_bytes(2), *entries),
        _box(
            b"iref", full, _box(b"dimg", struct.pack(f">{count + 1}H", 1, count - 1, *numbers[1:]))
        ),
        _box(b"iprp", _box(b"ipco", *properties), _box(b"ipma", full, count.to_bytes(4), *links)),
        _box(b"iloc", full, b"\x44\0", count.to_bytes(2), *places),
    )
    return _box(b"ftyp", b"heic", full, b"mif1heic") + _box(b"mdat", *contents) + meta


def dng(pixels, orientation=1, preview=None):
    """An uncompressed RGGB mosaic, with the fewest tags that LibRaw accepts."""
    height, width = pixels.shape[:2]
    y, x = np.indices((height, width))
    mosaic = ((pixels[y, x, y % 2 + x % 2] / 255) ** 2.2 * 65535).astype("<u2").tobytes()
    shorts = {256: width, 257: height, 258: 16, 259: 1, 262: 32803, 274: orientation, 277: 1}
    tags = {tag: (3, 1, value) for tag, value in shorts.items()}
    tags |= {273: (4, 1, 512), 279: (4, 1, len(mosaic)), 33421: (3, 2, 0x20002)}
    tags |= {33422: (1, 4, 0x02010100), 50706: (1, 4, 0x0401)}
    if preview is None:
        return (b"II*\0\x08\0\0\0" + _directory(tags)).ljust(512, b"\0") + mosaic
    jpeg = encode(preview, "JPEG")
    shorts = {254: 1, 256: preview.shape[1], 257: preview.shape[0], 258: 8, 259: 7, 262: 6, 277: 3}
    second = {tag: (3, 1, value) for tag, value in shorts.items()}
    second |= {273: (4, 1, 512 + len(mosaic)), 279: (4, 1, len(jpeg))}
    head = (b"II*\0\x08\0\0\0" + _directory(tags | {330: (4, 1, 256)})).ljust(256, b"\0")
    return (head + _directory(second)).ljust(512, b"\0") + mosaic + jpeg


def _directory(tags):
    entries = (struct.pack("<HHII", tag, *tags[tag]) for tag in sorted(tags))
    return struct.pack("<H", len(tags)) + b"".join(entries)
