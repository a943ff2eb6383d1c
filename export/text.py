"""Text files as people save them: lists, tables and YAML."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from facesieve.export.errors import ConfigError

T = TypeVar("T")

MAX_YAML_BYTES = 1 << 20
_SEPARATORS = ",;\t|"


def read_text(
    source: str | Path | BinaryIO, errors: str = "strict", newline: str | None = None
) -> str:
    """UTF-8, or whatever a byte-order mark names. `errors` and `newline` are as for `open`."""
    name = source if isinstance(source, str | Path) else "the input"
    try:
        content = Path(source).read_bytes() if isinstance(source, str | Path) else source.read()
        text = "".join(decode_pieces([content], errors))
    except OSError as error:
        raise ConfigError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeError as error:
        raise ConfigError(f"{name} is not UTF-8 text; save it as UTF-8 ({error})") from error
    return io.StringIO(text, newline=newline).read()


def decode_pieces(pieces: Iterable[bytes], errors: str) -> Iterator[str]:
    """The one way from bytes to text, also for a file that is too large to hold."""
    import webencodings

    text: Iterator[str] = webencodings.iter_decode(pieces, "utf-8", errors)[0]
    return text


def read_rows(path: str | Path) -> Iterator[list[str]]:
    """The rows that hold anything, with cells stripped. The commonest separator splits them."""
    text = read_text(path)
    sample = re.sub(r'"[^"]*"', "", "".join(islice(io.StringIO(text), 200))).splitlines()
    separator = max(
        _SEPARATORS, key=lambda s: (sum(s in line for line in sample), s != ",", s == "\t")
    )
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield cells
    except csv.Error as error:
        raise ConfigError(f"{path} is not a table: {error}") from error


def column_key(name: str) -> str:
    """`Skin Tone`, `skin-tone` and `skin_tone` name the same column."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(path: str | Path, required: Collection[str]) -> list[dict[str, str]]:
    """Rows by `column_key`, from below the first row that names every required column."""
    wanted = {column_key(name) for name in required}
    rows = read_rows(path)
    for row in rows:
        header = [column_key(cell) for cell in row]
        if wanted <= set(header):
            break
    else:
        raise ConfigError(f"{path} has no header row with the columns {', '.join(required)}")
    if repeated := [name for name in wanted if header.count(name) > 1]:
        raise ConfigError(f"{path} has more than one column named {repeated[0]}")
    return [
        dict(zip(header, row + [""] * len(header), strict=False))
        for row in rows
        if [column_key(cell) for cell in row] != header
    ]


def is_yaml_path(name: str) -> bool:
    """Whether a model or a target was given as a file, and not by its name."""
    return name.lower().endswith((".yaml", ".yml"))


def read_yaml(path: str | Path, schema: type[T], choices: Collection[str] = ()) -> T:
    """A YAML file, checked against a msgspec type. The keys in `choices` take any letter case."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
            if repeated := [key for key, count in keys.items() if count > 1]:
                raise yaml.YAMLError(f"`{repeated[0]}` is given twice")
            return {
                key: value.lower() if key in choices and isinstance(value, str) else value
                for key, value in super().construct_mapping(node, deep).items()
            }

    text = read_text(path).replace("\xa0", " ")  # as pasted from a web page
    if not text.strip():
        raise ConfigError(f"{path} is empty")
    if len(text) > MAX_YAML_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_YAML_BYTES} bytes for YAML")
    try:
        return msgspec.convert(yaml.load(text, Loader), schema, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}") from error
