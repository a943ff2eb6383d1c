import pytest

from facesieve.engine.container import identify
from facesieve.engine.errors import Refused
from support.disk_images import contents, listing
from support.scans import zipped

TURTLE = b"@prefix rdf: <http://www.w3.org/> .\n@prefix aff4: <http://aff4.org/Schema#> .\n"


def test_a_public_image_is_refused_with_its_chunks(data):
    format, members, error = listing(data / "public-evidence/Base-Linear.aff4")
    assert (format, type(error)) == ("aff4", Refused)
    refused = [name.split("/")[1] for name, (member, _) in members.items() if member.problem]
    assert refused == ["00000000", "map"]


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
    assert "AFF4" in str(error)
    assert contents(members)["photo.jpg"] == b"content"


def test_an_unpacked_image_is_known_by_its_description():
    assert identify(TURTLE, TURTLE) == ("aff4", "refused")
