import os

import pytest

from facesieve.engine.errors import MissingPart
from facesieve.engine.files import segments

NUMBERS = [f"{number:02}" for number in range(1, 100)]


def make(folder, suffixes, size=512):
    for suffix in suffixes:
        (folder / f"d.{suffix}").write_bytes(bytes(size))
    return [str(folder / f"d.{suffix}") for suffix in suffixes]


@pytest.mark.parametrize(
    "suffixes",
    [
        ["001", "002", "003"],
        ["000", "001", "002"],
        ["aa", *(f"a{letter}" for letter in "bcdefghijklmnopqrstuvwxyz"), "ba"],
        ["AAA", "AAB"],
        ["E01", "e02", "E03"],
        *([f"{start}{n}" for n in [*NUMBERS, "AA", "AB"]] for start in ("E", "Ex")),
        [f"s{n}" for n in [*NUMBERS, "aa"]],
    ],
    ids=lambda suffixes: suffixes[-1],
)
def test_each_naming(tmp_path, suffixes):
    first, *later = make(tmp_path, suffixes)
    found = segments.later_segments(first)
    assert len(found) == len(later)
    assert all(map(os.path.samefile, found, later))
    assert segments.later_segments(later[-1]) == []
    assert segments.after_a_gap(first, found) is None
    assert segments.stray(later[-1], 512, on_disk=True) is None


@pytest.mark.parametrize("suffixes", [("001", "003", "004"), ("aa", "ac", "ad")])
def test_a_gap_ends_the_run_and_is_told(tmp_path, suffixes):
    first, *later = make(tmp_path, suffixes)
    assert segments.later_segments(first) == []
    assert segments.after_a_gap(first, []) == f"d.{suffixes[1]}"
    assert all(isinstance(segments.stray(path, 512, on_disk=True), MissingPart) for path in later)


@pytest.mark.parametrize(
    ("name", "size", "is_stray"),
    [
        ("d.002", 4096, True),
        ("d.ab", 4096, True),
        ("d.017", 10**9 + 1, True),
        ("d.001", 4096, False),
        ("Makefile.am", 700, False),
        ("filter.ax", 4096, False),
        ("log.002", 700, False),
        ("notes.db", 1 << 20, False),
        ("report.2024", 4096, False),
    ],
)
@pytest.mark.parametrize("on_disk", [True, False])
def test_a_later_segment_with_no_first(tmp_path, name, size, is_stray, on_disk):
    assert bool(segments.stray(str(tmp_path / name), size, on_disk)) == is_stray
