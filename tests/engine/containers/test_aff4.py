import hashlib
import random
import struct
import zlib

import pytest

from facesieve.engine.container import identify
from facesieve.engine.containers.aff4 import streams
from facesieve.engine.containers.aff4.volume import Volume
from support.archives import read
from support.disk_images import contents, listing
from support.needs import require_module
from support.scans import zipped

TURTLE = b"@prefix rdf: <http://www.w3.org/> .\n@prefix aff4: <http://aff4.org/Schema#> .\n"


def test_a_public_images_chunks_have_the_hash_that_it_states(data):
    with (data / "public-evidence/Base-Linear.aff4").open("rb") as stream:
        volume = Volume(stream)
        name = "aff4://c215ba20-5648-4209-a793-1f918c723610"
        image = streams.open_image(volume._facts, name, volume._part)
        digest = hashlib.md5(image.read_at(0, image.size)).hexdigest()
    assert digest == "d5825dc1152a42958c8219ff11ed01a3"


def test_a_public_images_files_are_listed(data):
    require_module("pytsk3")
    format, members, error = listing(data / "public-evidence/Base-Linear.aff4")
    paper = contents(members)["image-1/partition-1/2009-Cohen-AFF4.pdf"]
    assert (format, error, paper[:4], paper.strip()[-5:]) == ("aff4", None, b"%PDF", b"%%EOF")


def logical():
    description = TURTLE + (
        b'<aff4://1/a> a aff4:FileImage, aff4:Map ; aff4:size 600 ; aff4:originalFileName "a; b." .'
        b'<aff4://2> a aff4:ImageStream ; aff4:size "512"^^xsd:long ; aff4:chunkSize 512 ;'
        b" aff4:chunksInSegment 4 ; aff4:compressionMethod <https://www.ietf.org/rfc/rfc1950.txt> ."
    )
    chunk = zlib.compress(b"word" * 128)
    return {
        "information.turtle": description,
        "a/idx": b"aff4://2\n",
        "a/map": struct.pack("<QQQI", 88, 512, 0, 0),
        "aff4%3A%2F%2F2/00000000": chunk,
        "aff4%3A%2F%2F2/00000000.index": struct.pack("<QI", 0, len(chunk)),
    }


def test_a_file_that_is_kept_as_an_image(tmp_path):
    (tmp_path / "a").write_bytes(zipped(logical()))
    assert contents(listing(tmp_path / "a")[1])["a; b."] == bytes(88) + b"word" * 128


def test_fuzz(tmp_path):
    chance = random.Random(0)
    for _ in range(60):
        parts = logical()
        name = chance.choice(list(parts))
        part = parts[name] = bytearray(parts[name])
        part[chance.randrange(len(part))] = chance.choice(b'\0\xff.;," 9')
        (tmp_path / "a").write_bytes(zipped(parts))
        assert not any("library" in (r.error or "") for r, _ in read(tmp_path / "a").values())


@pytest.mark.parametrize(
    "names",
    [
        ["container.description", "photo.jpg"],
        ["aff4%3A%2F%2F1234/00000000", "photo.jpg"],
        ["photo.jpg", "PhysicalMemory/data/00000000", "information.turtle"],
    ],
)
def test_other_writers_and_their_plain_members(tmp_path, names):
    (tmp_path / "a").write_bytes(zipped(dict.fromkeys(names, b"content")))
    _, members, error = listing(tmp_path / "a")
    assert ("AFF4" in str(error)) == any(name.endswith("0000") for name in names)
    assert contents(members)["photo.jpg"] == b"content"


def test_an_unpacked_image_is_known_by_its_description():
    assert identify(TURTLE, TURTLE) == ("aff4", "refused")
