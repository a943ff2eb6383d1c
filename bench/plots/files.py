"""Where a plot may be written, and the mark by which an earlier one is known."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from facesieve.engine.files.outputs import check_output
from facesieve.engine.files.paths import AnyPath
from facesieve.export.errors import ConfigError
from facesieve.export.folders import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = "facesieve plot"
_MARK_FIELDS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


def check_plot(path: AnyPath, evidence: Iterable[AnyPath]) -> None:
    """Before any work: a plot replaces only an earlier plot, and stays out of the data."""
    if Path(path).suffix.lower() not in _MARK_FIELDS:
        raise ConfigError(f"a plot's name must end in {', '.join(_MARK_FIELDS)}, unlike {path}")
    check_output(path, evidence, lambda head: _MARK.encode() in head)


def save_plot(figure: "Figure", path: AnyPath) -> None:
    suffix, content = Path(path).suffix.lower(), io.BytesIO()
    figure.savefig(content, format=suffix[1:], dpi=120, metadata={_MARK_FIELDS[suffix]: _MARK})
    write_atomically(Path(path), content.getvalue())
