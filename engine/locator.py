"""A file's identity: an absolute path, then `#` and a key for each container on the way in.

Names are not unique (a ZIP may repeat one, a deleted file may share one); locators are.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

from facesieve.engine.record import name_from_bytes, name_to_bytes

_SPECIAL = re.compile("[%#\x00-\x1f\ud800-\udfff]")


def escape(part: str) -> str:
    """Percent-encode a path or key, only where it must be."""
    return _SPECIAL.sub(_percent, part)


def inside(locator: str, key: str) -> str:
    return f"{locator}#{escape(key)}"


def containers(locator: str) -> Iterator[str]:
    """The locators of the containers around a file, the innermost first."""
    while locator := locator.rpartition("#")[0]:
        yield locator


def is_on_disk(locator: str) -> bool:
    """False for bytes and arrays that a program handed over, and for their members."""
    return not locator.startswith("<")


def split(locator: str) -> tuple[str, list[str]]:
    """The path on disk, and the keys."""
    path, *keys = (name_from_bytes(unquote_to_bytes(part)) for part in locator.split("#"))
    return path, keys


def _percent(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in name_to_bytes(match[0]))
