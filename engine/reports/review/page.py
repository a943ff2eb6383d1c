"""The report's HTML: a fixed page, then data, its script, and last of all any pictures.

So a report can be used while its pictures are still loading.
"""

import base64
import hashlib
from importlib.resources import files
from typing import BinaryIO

import msgspec

_START = b'<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="facesieve">\n'
# They become one script, in which each uses only what comes before it.
_SCRIPTS = (
    *("dom", "data", "words", "pattern", "marks", "marks_file", "pictures", "state", "lists"),
    *("items", "grid", "table", "documents", "heading", "listing", "viewer", "keys", "main"),
)


def is_report(head: bytes) -> bool:
    return head.startswith(_START)


class Page:
    def __init__(self, file: BinaryIO, has_folder: bool) -> None:
        self._file = file
        self._script = b'"use strict";\n' + b"\n".join(_asset(f"scripts/{s}.js") for s in _SCRIPTS)
        style = _asset("screen.css") + _asset("print.css")
        policy = (
            "default-src 'none'",
            "img-src 'self' file:" if has_folder else "img-src data:",
            f"style-src {_allowed(style)}",
            f"script-src {_allowed(self._script)}",
            "base-uri 'none'",
            "form-action 'none'",
        )
        meta = f'<meta http-equiv="Content-Security-Policy" content="{"; ".join(policy)}">\n'
        file.write(
            b"%s%s<style>%s</style>\n%s" % (_START, meta.encode(), style, _asset("page.html"))
        )

    def add_data(self, kind: str, data: object) -> None:
        self._add_json(f'class="{kind}"', data)

    def add_script(self) -> None:
        self._file.write(b"<script>%s</script>\n<div hidden>\n" % self._script)

    def add_named(self, name: str, value: bytes | str) -> None:
        """A picture, or why there is none. The script reads it only when it is to be shown."""
        self._add_json(f'id="{name}"', value)

    def _add_json(self, attribute: str, data: object) -> None:
        """With no `<` in it, nothing in the JSON can end the element."""
        text = msgspec.json.encode(data).replace(b"<", b"\\u003c")
        self._file.write(
            b'<script type="application/json" %s>%s</script>\n' % (attribute.encode(), text)
        )


def _asset(name: str) -> bytes:
    # Browsers hash a script after turning CRLF into LF, as reading it as text does.
    return files(__package__).joinpath(name).read_text("utf-8").encode()


def _allowed(source: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"
