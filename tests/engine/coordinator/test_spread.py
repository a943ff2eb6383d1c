"""Long videos through real workers."""

import hashlib

import pytest
from msgspec.structs import replace

from facesieve import Scanner
from facesieve.engine.coordinator import spread
from support.media_files import video
from support.scans import tarred

pytestmark = pytest.mark.slow
PADDING = 17 << 20


@pytest.fixture(scope="module")
def clip(portrait):
    """Large enough to be hashed apart, and long enough for three parts."""
    pan = [portrait[::4, ::4][n % 16 :][:112, :128] for n in range(160)]
    content = video(pan, rate=2, g="6", sc_threshold="0")
    return content + PADDING.to_bytes(4) + b"free" + bytes(PADDING - 8)


@pytest.fixture
def spreads(monkeypatch):
    counts, real = [], spread._joined
    monkeypatch.setattr(spread, "_joined", lambda *a: counts.append(len(a[0])) or real(*a))
    return counts


def scan(path, workers=2, **options):
    with Scanner("mtcnn", workers=workers, single_pass=True, **options) as scanner:
        records = [record for record in scanner.scan(path) if record.format == "mp4"]
    return [replace(r, path="", locator="", modified=None, created=None) for r in records]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_record_is_the_same_however_the_work_is_shared(clip, tmp_path, spreads, is_damaged):
    if is_damaged:
        at = (len(clip) - PADDING) // 2
        clip = clip[:at] + bytes(3000) + clip[at + 3000 :]
    (tmp_path / "a.mp4").write_bytes(clip)
    (tmp_path / "a.tar").write_bytes(tarred({"a.mp4": clip}))
    (tmp_path / "a.tgz").write_bytes(tarred({"a.mp4": clip}, "gz"))
    [unshared] = scan(tmp_path / "a.tgz", 1)
    assert unshared.status == ("partial" if is_damaged else "ok")
    assert unshared.sha256 == hashlib.sha256(clip).hexdigest()
    assert len(unshared.faces) > 60
    assert not spreads
    assert scan(tmp_path / "a.mp4", 1) == scan(tmp_path / "a.tar", 3) == [unshared]
    assert spreads == [3, 3]


def test_a_copy_is_decoded_once_and_a_known_file_not_at_all(clip, tmp_path, spreads):
    (evidence := tmp_path / "evidence").mkdir()
    for name, content in {"a": clip, "b": clip, "c": clip[:-1] + b"."}.items():
        (evidence / name).write_bytes(content)
    first, copy, other = scan(evidence)
    assert first == copy
    assert (other.faces, len(spreads)) == (first.faces, 2)
    (tmp_path / "known").write_text(f"{first.md5}\n")
    records = scan(evidence, skip_hashes=tmp_path / "known")
    assert ([record.status for record in records], len(spreads)) == (["skipped"] * 2 + ["ok"], 3)
