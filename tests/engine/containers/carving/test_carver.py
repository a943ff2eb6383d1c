import base64
import io
import os
import random

import pytest

from facesieve.engine.containers import carving
from facesieve.engine.containers.carving import Carver, Lookout, ranges
from facesieve.engine.errors import EvidenceError, ReadError, Refused
from facesieve.engine.files.streams import random_access
from facesieve.engine.task import Area, Stretch
from support.carving import AS_TEXT, carved, jpeg, noise, pixels, samples, with_thumbnail
from support.disk_images import run
from support.media_files import encode

KINDS = ["jpeg", "progressive", "png", "gif", "webp", "bmp", "heic", "mp4"]
FUZZ_ROUNDS = int(os.environ.get("FACESIEVE_FUZZ_ROUNDS", 300))


def test_each_kind_is_cut_out_exactly():
    files = list(samples().values())
    assert carved(b"".join(files)) == files
    assert carved(b"".join(noise(777, n) + file for n, file in enumerate(files)) + b"end") == files


@pytest.mark.parametrize("style", AS_TEXT)
def test_each_kind_as_text(style):
    for kind in KINDS:
        file = samples()[kind]
        assert carved(b"some words: " + AS_TEXT[style](file)) == [file], kind


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp"])
def test_a_line_may_break_inside_the_signature(kind):
    file = samples()[kind]
    for text in (base64.b64encode(file), file.hex().encode()):
        for at in range(1, 40):
            assert carved(b":" + text[:at] + b"\r\n " + text[at:]) == [file], at


def test_hexadecimal_with_its_bytes_set_apart():
    assert carved(b"hex:" + jpeg().hex(",").encode()) == [jpeg()]


def test_across_the_boundary_of_a_piece(monkeypatch):
    monkeypatch.setattr(carving, "_PIECE", 2048)
    file = samples()["webp"]
    for stored in (file, AS_TEXT["percent"](file), AS_TEXT["utf-16le"](file)):
        for before in (*range(1460, 1560, 3), *range(1960, 2050)):
            data = bytes(before) + stored + bytes(3000)
            (lookout := Lookout()).see(data, is_last=True)
            assert carved(data) == [file]
            assert lookout.first == next(Carver(io.BytesIO(data)).finds()).start


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "-f mp4",  # with its index at the end
        "-f mp4 -movflags faststart",
        "-f mp4 -movflags frag_keyframe+empty_moov",
        "-f mov -c:v mjpeg",
        "-f avi -c:v mjpeg",
        "-f vob",
        "-f mpeg",
    ],
)
def test_video_that_ffmpeg_wrote(tmp_path, options):
    run("ffmpeg", "-f", "lavfi", "-i", "testsrc=d=1:s=128x96", *options.split(), tmp_path / "v")
    clip = (tmp_path / "v").read_bytes()
    assert carved(noise(1001) + clip + noise(999) + jpeg()) == [clip, jpeg()]
    if "mov " in options:  # older cameras write no `ftyp`
        assert carved(noise(1001) + clip[20:] + noise(999)) == [clip[20:]]


def test_a_dahua_recording():
    frame = b"DHAV\xfd" + bytes(7) + (99).to_bytes(4, "little") + noise(75) + b"dhav\x63\0\0\0"
    assert carved(noise(50) + 3 * frame + noise(50)) == [3 * frame]


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_that_overwrote_another_is_found_with_what_is_left(kind):
    file, later = samples()[kind], encode(pixels(1, 8), "PNG")
    middle = len(file) * 2 // 3
    first, second = carved(file[:middle] + later + file[middle + len(later) :])
    assert (first[:middle], second) == (file[:middle], later)


def test_a_picture_that_starts_within_a_jpegs_last_header():
    cut, later = jpeg()[: jpeg().index(b"\xff\xda") + 6], samples()["png"]
    assert later in carved(cut + later)


def test_a_jpeg_that_was_cut_short_ends_before_the_zeros():
    assert carved(jpeg()[:-200] + bytes(1 << 20)) == [jpeg()[:-200]]


def test_a_thumbnail_is_left_to_its_jpeg_unless_that_is_gone():
    photo = with_thumbnail(jpeg(1), jpeg(2))
    assert carved(b"." + photo) == carved(base64.b64encode(photo)) == [photo]
    assert carved(photo[: len(jpeg(2)) + 99]) == [jpeg(2)]


def test_signatures_alone_give_nothing():
    heads = [file[:size] for file in samples().values() for size in (4, 8, 12)]
    assert carved(b"".join(head + noise(300, n) for n, head in enumerate(heads * 20))) == []


def test_ranges_give_what_one_search_gives(monkeypatch):
    monkeypatch.setattr(ranges, "RANGE_BYTES", 1000)
    monkeypatch.setattr(ranges, "_MOST_EXTENTS", 3)
    files = [*samples().values(), with_thumbnail(jpeg(1), jpeg(2))]
    whole, chance = b"".join(files), random.Random(0)
    data, extents, at = b"", [], 0
    while part := whole[at : at + chance.choice([300, 400, 2500])]:
        extents.append((len(data) + 5, len(data) + 5 + len(part)))
        data, at = data + b"taken" + part, at + len(part)
    areas = [area for _, area in ranges.in_ranges([Stretch(extents, 0, len(whole))])]
    assert sum(area.size for area in areas) == len(whole) > 20 * max(area.size for area in areas)
    assert [file for area in areas for file in carved(data, area)] == files


@pytest.mark.parametrize("error", [EvidenceError("a bad chunk"), ReadError("read error")])
def test_damage_is_stepped_over_and_a_failed_read_is_not(error):
    data = jpeg(1).ljust(1 << 16, b"\0") + jpeg(2)

    def read_at(at, count):
        if at < 40960 and at + count > 32768:
            raise error
        return data[at : at + count]

    sizes = []
    with pytest.raises(type(error)):
        sizes += (member.size for member in Carver(random_access(read_at, len(data))).members())
    assert sizes == ([] if isinstance(error, ReadError) else [len(jpeg(1)), len(jpeg(2))])


@pytest.mark.parametrize(
    "unit",
    [b"\xff\xd8\xff\xfe\0\x04", b"\0\0\0\x08mdat", b"/9j//gAE"],
    ids=["jpeg", "mov", "base64"],
)
def test_headers_that_all_lead_to_each_other_meet_the_limit(monkeypatch, unit):
    monkeypatch.setattr(carving, "_EFFORT_GRACE", 10_000)
    with pytest.raises(Refused, match="limit on carving"):
        carved(unit * 5000)


def test_files_that_all_overlap_meet_the_limit(monkeypatch):
    monkeypatch.setattr(carving, "_LONG_VIDEO", 20_000)
    with pytest.raises(Refused, match="limit on carving"):
        carved(samples()["bmp"][:54] * 1000)


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([1, 2, 8])):
        at = chance.randrange(min(len(data), chance.choice([64, 700, 10**6])) + 1)
        some = chance.choice([chance.randbytes(4), b"\0" * 4, b"\xff" * 4, b"\0\0\0\1", b"=\\%&"])
        data[at : at + chance.choice([0, 1, 4, 4, 4, 99, 10**6])] = some[: chance.randrange(5)]
    return bytes(data)


def test_fuzzing():
    """No error, each key gives its bytes, and no damage hides the picture that follows."""
    last, chance = encode(pixels(1, 8), "PNG"), random.Random(0)
    packs = (b"\0\0\1\xba\x44" + bytes(9) + b"\0\0\1\xe0\0\x09" + bytes(9)) * 4
    files = [*samples().values(), packs]
    for number in range(FUZZ_ROUNDS):
        data = mutated(chance, chance.choice(files))
        if number % 3 == 0:
            data = mutated(chance, chance.choice(list(AS_TEXT.values()))(data[:1500]))
        carved(data)
        assert last in carved(data + last, Area.of([(0, len(data) + len(last))])), number
