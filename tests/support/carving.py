"""Small files of every kind that is carved, and ways to write them as text."""

import base64
import io
import json
import quopri
import random
import textwrap
from functools import cache
from urllib.parse import quote

import numpy as np

from facesieve.engine.containers.carving import Carver, open_carved
from support.media_files import encode, heic, video


def pixels(seed=0, side=48):
    return np.random.default_rng(seed).integers(0, 255, (side, side, 3), np.uint8)


def jpeg(seed=0, side=48, **options):
    return encode(pixels(seed, side), "JPEG", **options)


@cache
def samples():
    return {
        "jpeg": jpeg(),
        "progressive": jpeg(progressive=True),
        **{name: encode(pixels(), name.upper()) for name in ("png", "gif", "webp", "bmp")},
        "heic": heic(pixels(side=64)),
        "mp4": video([pixels(side=64)] * 2),
    }


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def carved(data, area=None):
    """Each member's bytes, reached by its key alone."""
    members = list(Carver(io.BytesIO(data), area).members())
    contents = [open_carved(io.BytesIO(data), member.key).read() for member in members]
    assert [member.size for member in members] == list(map(len, contents))
    return contents


def with_thumbnail(picture, thumbnail):
    exif = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6) + thumbnail
    return picture[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + picture[2:]


def _b64(content):
    return base64.b64encode(content).decode()


def _lines(text, end, width=76):
    return end.join(textwrap.wrap(text, width, break_on_hyphens=False))


AS_TEXT = {
    "html": lambda c: f'<img src="data:image/x;base64,{_b64(c)}">'.encode(),
    "mime": lambda c: b"\r\n" + _lines(_b64(c), "\r\n").encode() + b"\r\n--end",
    "folded": lambda c: b"PHOTO;ENCODING=b:" + _lines(_b64(c), "\r\n ").encode() + b"\nEND:VCARD",
    "plist": lambda c: b"<data>\n\t" + _lines(_b64(c), "\n\t\t", 52).encode() + b"\n</data>",
    "json": lambda c: json.dumps(_lines(_b64(c), "\n")).replace("/", "\\/").encode(),
    "json-twice": lambda c: json.dumps(json.dumps(_b64(c)).replace("/", "\\/")).encode(),
    "json-unicode": lambda c: _b64(c).replace("+", "\\u002B").replace("/", "\\u002f").encode(),
    "xml": lambda c: _lines(_b64(c), "&#xA;").replace("+", "&#43;").encode() + b"<",
    "url-safe": lambda c: base64.urlsafe_b64encode(c).rstrip(b"="),
    "percent": lambda c: quote(f"data:image/x;base64,{_b64(c)}", safe="").encode(),
    "quoted-printable": lambda c: quopri.encodestring(f'src="{_b64(c)}"'.encode()),
    "utf-16le": lambda c: f'"{_lines(_b64(c), chr(10))}"'.encode("utf-16le"),
    "utf-16be": lambda c: f'"{_b64(c)}"'.encode("utf-16be"),
    "after-one-byte": lambda c: _b64(b"1" + c + b"more").encode(),
    "after-two-bytes": lambda c: _b64(b"12" + c + b"more").encode(),
    "hex": lambda c: b"\\pngblip " + _lines(c.hex(), "\r\n", 127).encode() + b"}",
    "hex-upper": lambda c: b"X'" + c.hex().upper().encode() + b"'",
    "hex-utf-16": lambda c: c.hex().encode("utf-16le"),
}
