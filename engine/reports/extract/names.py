"""Names for exported files. Each begins with its own number, so none collides or is a device's."""

import re
import unicodedata

from facesieve.engine.recognition.appearances import clock
from facesieve.engine.record import Face, Record

_LONGEST_STEM = 80  # bytes; with the folder's path, a name then fits Windows's 260 characters
_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}$")
# Viewers go by the suffix, so a file whose name belies its content gets the first of these too.
_SUFFIXES = {
    "jpeg": "jpg jpeg jpe jfif mpo",
    "jpeg2000": "jp2 j2k jpx jpf",
    "heic": "heic heif hif",
    "tiff": "tif tiff",
    "matroska": "mkv webm",
    "mp4": "mp4 m4v mov 3gp 3g2",
    "mov": "mov qt mp4",
    "asf": "wmv asf",
    "mpeg": "mpg mpeg vob mod",
    "mpegts": "ts mts m2ts",
} | {name: name for name in ("avi", "avif", "bmp", "flv", "gif", "jxl", "png", "psd", "webp")}


def file_name(number: int, digits: int, record: Record) -> str:
    name = re.split(r"[/\\](?!x[89a-f][0-9a-f])", record.path)[-1]  # but \xe9 is a byte of a name
    name = "".join(map(_safe, unicodedata.normalize("NFC", name))).rstrip(". ")
    suffix = found[0] if (found := _SUFFIX.search(name)) else ""
    stem = name.removesuffix(suffix).encode()[:_LONGEST_STEM].decode(errors="ignore")
    usual = _SUFFIXES.get(record.format or "", "").split()
    if usual and suffix[1:].lower() not in usual:
        suffix += f".{usual[0]}"
    return f"{number:0{digits}}-{stem}{suffix}".rstrip(". ")


def crop_name(file_name: str, number: int, face: Face) -> str:
    when = "" if face.time_s is None else f"-at-{clock(face.time_s).replace(':', '.')}"
    return f"{_SUFFIX.sub('', file_name)}-face-{number}{when}.png"


def _safe(character: str) -> str:
    return character if character.isprintable() and character not in '<>:"/\\|?*' else "_"
