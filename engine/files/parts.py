"""The names of the files of a split archive or virtual disk.

One file of a set leads it: its record lists the files of them all. That is the first part, but
for a ZIP whose parts end in .z01 and so on it is the .zip, and for a VMDK it is the descriptor.
"""

import itertools
import re
from collections.abc import Iterator

from facesieve.engine.files.beside import Beside
from facesieve.engine.files.segments import following_suffixes

_PACKED = r"(?:zip|ufdr|7z|rar|cab|cpio|tar|tgz|gz|bz2|xz|zst)"
# Cut into pieces by 7-Zip, HJSplit or `split`.
_PIECE = re.compile(
    rf"(?is)(.*\.{_PACKED}[._-]?(?:part[._-]?)?)(\d{{2,5}}|(?<=[._t-])[a-z]{{2}})\Z"
    r"|(.*\.)(\d{3})\Z"
)
_RAR_PART = re.compile(r"(?is)(.*\.part)(\d{1,6})\.(rar|exe)\Z")
_LATER = re.compile(
    r"(?is)(.*)(?:\.(?P<rar>[r-y]\d\d)|\.(?P<zip>zx?\d{2,5})|\.(?P<ad1>ad[1-9]\d{0,4})"
    r"|-(?P<vmdk>flat|delta|[sf]\d{3,4})\.vmdk)\Z"
)
# Asked first, of every file.
_MAY_LEAD = re.compile(r"(?i)(?:\.(?:zipx?|rar|exe|vmdk|ad1)|0[01]|[._t-]aa)\Z")
_MAY_FOLLOW = re.compile(rf"(?i)(?:\d\d|\d\.rar|\.vmdk|\.ad\d|\.{_PACKED}[._-]\S*[a-z]{{2}})\Z")


def pieces_after(name: str) -> Iterator[str]:
    """The names that would follow the first piece of a file that was simply cut up."""
    if (piece := _piece(name)) and re.fullmatch(r"(?i)0+[01]|aa", piece[1]):
        yield from (piece[0] + suffix for suffix in following_suffixes(piece[1]))


def rar_parts_after(name: str) -> Iterator[str]:
    if part := _RAR_PART.match(name):
        for number in itertools.count(2) if int(part[2]) == 1 else ():
            yield f"{part[1]}{number:0{len(part[2])}}.{_cased('rar', part[3])}"
    elif name.lower().endswith((".rar", ".exe")):
        for letter, number in itertools.product("rstuvwxy", range(100)):
            yield f"{name[:-3]}{_cased(letter, name[-3:])}{number:02}"


def zip_part(name: str, number: int) -> str:
    """The name of a part before the .zip, counted from 1."""
    stem, _, suffix = name.rpartition(".")
    return f"{stem}.{_cased('zx' if suffix.lower() == 'zipx' else 'z', suffix)}{number:02}"


def ad1_parts_after(name: str) -> Iterator[str]:
    if name.lower().endswith(".ad1"):
        yield from (f"{name[:-1]}{number}" for number in itertools.count(2))


def present(names: Iterator[str], beside: Beside) -> list[str]:
    """Those of `names` before the first that is missing."""
    return list(itertools.takewhile(lambda name: beside.size(name) is not None, names))


def may_lead(name: str) -> bool:
    return bool(_MAY_LEAD.search(name[-6:]))


def led_by(name: str, beside: Beside) -> list[str]:
    """The files that are named as the rest of this one's set."""
    series = [pieces_after(name), rar_parts_after(name), ad1_parts_after(name)]
    if name.lower().endswith((".zip", ".zipx")):
        series.append(zip_part(name, number) for number in itertools.count(1))
    if name.lower().endswith(".vmdk"):
        series += [iter([f"{name[:-5]}-{kind}.vmdk"]) for kind in ("flat", "delta")]
        series += [map(f"{{}}-{kind}{{:03}}.vmdk".format, *_numbered(name)) for kind in "sf"]
    return [found for names in series for found in present(names, beside)]


def leaders(name: str) -> list[str]:
    """What the file that leads this one's set may be called, if it is named as a part."""
    if not _MAY_FOLLOW.search(name[-24:]):
        return []
    names = []
    if piece := _piece(name):
        stem, width = piece[0], len(piece[1])
        firsts = ["0" * width, "1".zfill(width)] if piece[1].isdigit() else ["aa"]
        names = [stem + first for first in firsts]
    elif part := _RAR_PART.match(name):
        names = [f"{part[1]}{1:0{len(part[2])}}.{_cased(end, part[3])}" for end in ("rar", "exe")]
    elif (later := _LATER.match(name)) and (kind := later.lastgroup):
        ends = {"rar": ["rar", "exe"], "zip": ["zip", "zipx"]}.get(kind, [kind])
        names = [f"{later[1]}.{_cased(end, name[-4:])}" for end in ends]
    return [leader for leader in names if leader != name]


def is_named_as_later(name: str) -> bool:
    after = itertools.chain(pieces_after(name), rar_parts_after(name))
    return bool(leaders(name)) and not next(after, None)


def _piece(name: str) -> tuple[str, str] | None:
    found = _PIECE.match(name)
    return found and (found[1] or found[3], found[2] or found[4])


def _numbered(name: str) -> tuple[Iterator[str], Iterator[int]]:
    return itertools.repeat(name[:-5]), itertools.count(1)


def _cased(suffix: str, like: str) -> str:
    return suffix.upper() if like.isupper() else suffix
