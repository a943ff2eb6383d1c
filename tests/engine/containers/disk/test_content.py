"""A file's stream gives what truly precedes a hole, and then says what the hole is."""

import errno
import io
import random

import pytest

from facesieve.engine.errors import EvidenceError, MissingPart, ReadError
from facesieve.engine.files import reads
from support import disk_images as images
from support.needs import require_module

require_module("pytsk3")
require_module("pyewf")

# Sizes on both sides of The Sleuth Kit's cache line, and none of whole sectors.
SIZES = (3_001, 40_001, 200_001, 20_001, 150_001)
FILES = {f"{n}.jpg": random.Random(n).randbytes(size) for n, size in enumerate(SIZES)}
BIG = FILES["2.jpg"]


@pytest.fixture(params=["fat", "ntfs", "ext4"])
def volume(request, tmp_path):
    return getattr(images, request.param)(tmp_path / "volume", FILES)


def keys(container):
    found = {}
    try:
        found.update((member.name, member.key) for member in container.members())
    except MissingPart:
        found["cut"] = None
    return found


def read_all(path):
    with images.opened(path) as container:
        found = keys(container)
        results = {name: images.surviving(container, found[name]) for name in FILES}
    for name, (content, error) in results.items():
        assert FILES[name].startswith(content)
        assert (error is None) == (content == FILES[name])
    return results, "cut" in found


def test_a_cut_image(volume):
    whole = volume.read_bytes()
    volume.write_bytes(whole[: whole.index(BIG[102_400:][:20])])
    results, is_cut = read_all(volume)
    assert is_cut
    assert len(results["2.jpg"][0]) == 102_400
    assert {type(error) for _, error in results.values() if error} == {MissingPart}


def test_a_bad_chunk_spoils_only_the_files_in_it(volume, tmp_path):
    at = volume.read_bytes().index(BIG[102_400:][:20])
    image = images.ewf(volume, tmp_path / "image")
    images.spoil(image, BIG[102_400:][:20])
    results, _ = read_all(image)
    content, error = results.pop("2.jpg")
    assert len(content) == 102_400 - at % 32768
    assert "bad chunk" in str(error)
    assert not isinstance(error, MissingPart)
    assert not any(error for _, error in results.values())


def test_a_bad_chunk_in_a_folder_is_told(tmp_path):
    card = images.fat(tmp_path / "card", {"a": BIG, "z/INSIDE.JPG": b"photo"})
    image = images.ewf(card, tmp_path / "image")
    images.spoil(image, b"INSIDE  JPG")
    with images.opened(image) as container:
        problems = {member.name: member.problem for member in container.members()}
        with pytest.raises(EvidenceError, match="bad chunk"):
            container.verify(lambda: None)
    assert "bad chunk" in str(problems["z"])


@pytest.mark.parametrize("kind", ["raw", "ewf"])
@pytest.mark.parametrize("fault", ["gone", "shorter", "device"])
def test_a_segment_that_fails_is_a_read_error(tmp_path, monkeypatch, kind, fault):
    card = images.fat(tmp_path / "card", {"a": bytes(1 << 20), "z.jpg": BIG, "zz": bytes(700_000)})
    if kind == "raw":
        first, second, *_ = images.split(card, tmp_path / "image", 1 << 20)
    else:
        first = images.ewf(card, tmp_path / "image", 1 << 20)
        second = first.with_suffix(".E02")

    class Failing(io.FileIO):
        def readinto(self, buffer):
            raise OSError(errno.EIO, "Input/output error")

    def read():
        with images.opened(first) as container:
            key = keys(container)["z.jpg"]
        with images.opened(first) as container:
            container.open(key)
            getattr(container._image, "_files", container._image).close()
            if fault == "gone":
                second.unlink()
            elif fault == "shorter":
                second.write_bytes(b"")
            else:
                monkeypatch.setattr(reads, "Watched", type("W", (reads.Watched, Failing), {}))
            results.append(images.surviving(container, key))

    results = []
    with pytest.raises(ReadError):
        read()
    [(content, error)] = results
    assert BIG.startswith(content)
    assert isinstance(error, ReadError)


def test_a_gap_is_told_though_the_volume_ends_before_it(tmp_path):
    first = images.fat(tmp_path / "card.001", FILES)
    (tmp_path / "card.003").write_bytes(bytes(512))
    error = images.listing(first)[2]
    assert isinstance(error, MissingPart)
    assert "card.003" in str(error)


def test_a_cut_before_the_second_partition_keeps_the_first(tmp_path):
    card = images.fat(tmp_path / "card", FILES).read_bytes()
    disk = images.partitioned(tmp_path / "disk", [card, card])
    disk.write_bytes(disk.read_bytes()[: 1 << 20])
    _, members, error = images.listing(disk)
    assert images.contents(members) == {f"partition-1/{k}": v for k, v in FILES.items()}
    assert type(error) is type(members["partition-2"][0].problem) is MissingPart
