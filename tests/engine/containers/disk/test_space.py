import pytest

from facesieve.engine.containers.carving import ranges
from support import disk_images
from support.carving import carved, jpeg, noise
from support.disk_images import listing, run

FILES = {"a.bin": noise(9000), "b.bin": noise(20_001, 1), "gone.bin": noise(7000, 2)}
MAKERS = {
    "fat": lambda image: disk_images.fat(image, FILES, deleted=["gone.bin"]),
    "exfat": lambda image: disk_images.exfat(image, FILES, deleted=["gone.bin"]),
    "ext4": lambda image: disk_images.ext4(image, FILES, deleted=["gone.bin"]),
    "ntfs": lambda image: disk_images.ntfs(image, {n: FILES[n] for n in ("a.bin", "b.bin")}),
}


def searched(image, name):
    """Whether each byte of the image is in a member whose name begins so."""
    marks = bytearray(image.stat().st_size)
    for member, _ in listing(image)[1].values():
        for stretch in member.area.stretches if member.name.startswith(name) else ():
            at = 0
            for start, end in stretch.extents:
                first, past = max(at, stretch.begin), min(at + end - start, stretch.end)
                if first < past:
                    assert 1 not in marks[start + first - at : start + past - at]
                    marks[start + first - at : start + past - at] = b"\1" * (past - first)
                at += end - start
    return marks


@pytest.mark.parametrize("kind", MAKERS)
def test_it_covers_all_that_blkls_calls_free_and_no_live_file(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(ranges, "RANGE_BYTES", 300_000)
    image = MAKERS[kind](tmp_path / "disk.img")
    free, slack = searched(image, "[unallocated"), searched(image, "[file slack")
    block = {"fat": 512, "exfat": 512, "ext4": 1024, "ntfs": 4096}[kind]
    lines = run("blkls", "-l", "-A", image).decode().splitlines()[3:]
    blocks = [int(line.partition("|")[0]) for line in lines]
    assert blocks
    assert all(0 not in free[n * block : (n + 1) * block] for n in blocks)
    for content in (FILES["a.bin"], FILES["b.bin"]):
        start = image.read_bytes().index(content)
        end = start + len(content)
        assert 1 not in free[start : end + 1] + slack[start:end]
        assert 0 not in slack[end : end + -len(content) % block]


def test_a_picture_goes_on_past_a_live_file(tmp_path):
    image = disk_images.fat(
        tmp_path / "disk.img", FILES | {"a.bin": bytes(2048)}, ["a.bin", "gone.bin"]
    )
    content, picture = bytearray(image.read_bytes()), jpeg(side=80)
    start, end = content.index(FILES["b.bin"]), content.index(FILES["gone.bin"])
    content[start - 2048 : start], content[end : end + len(picture) - 2048] = (
        picture[:2048],
        picture[2048:],
    )
    image.write_bytes(content)
    member, _ = listing(image)[1]["[unallocated space]"]
    assert carved(bytes(content), member.area) == [picture]
