import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image

from facesieve.engine.containers.documents.office.compound import Compound
from facesieve.engine.errors import Refused
from support.documents import compound, files, kind_of, msg_tree, opened, photo, survivors, unpacked
from support.needs import require_program

JPEG, BMP = photo(1, 200), photo(2, 50, "BMP")


def record(header, data):
    return struct.pack("<II", header, len(data)) + data


def blip(jpeg=JPEG, identifiers=1):
    return record(0xF01D4690 + 16 * identifiers, bytes(16 * identifiers) + b"\xff" + jpeg)


def wmf(bitmap):
    draw = struct.pack("<IH22x", 14 + len(bitmap[14:]) // 2, 0xF43) + bitmap[14:]
    return b"\1\0\x09\0\0\3" + bytes(12) + draw + b"\3\0\0\0\0\0"


def contents(content):
    return list(files(content).values())


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB")).astype(int)


@pytest.mark.parametrize("name", ["Thumbs.db", "test-outlook2003.msg"])
def test_streams_as_another_reader_sees_them(data, tmp_path, name):
    path = data / "public-evidence" / name
    subprocess.run(
        [require_program("7z"), "x", "-bso0", "-tcompound", f"-o{tmp_path}", path], check=True
    )
    file = Compound(io.BytesIO(path.read_bytes()))
    ours = [file.open(entry).read() for entry in file.entries.values() if entry.is_stream]
    assert sorted(ours) == sorted(one.read_bytes() for one in tmp_path.rglob("*") if one.is_file())


@pytest.mark.parametrize(
    ("name", "format", "formats"),
    [
        ("testWORD_3imgs.doc", "doc", ["png", "jpeg", "png"]),
        ("testEXCEL_1img.xls", "xls", ["png"]),
        ("Thumbs.db", "thumbs-db", ["jpeg"] * 9),
        ("test-outlook2003.msg", "msg", ["jpeg"] * 11),
        ("testOneNoteEmbeddedImage.one", None, ["png"]),
    ],
)
def test_files_that_windows_programs_wrote(data, name, format, formats):
    content = (data / "public-evidence" / name).read_bytes()
    assert opened(content).format == format
    assert [kind_of(one).format for one in contents(content)] == formats
    assert all(pixels(one).size for one in contents(content))


def test_a_picture_that_excel_cut_into_records():
    drawing = bytes(50) + blip(identifiers=2) + blip(photo(3))
    book = b"".join(
        struct.pack("<HH", 0x3C if at else 0xEB, len(drawing[at : at + 8224]))
        + drawing[at : at + 8224]
        for at in range(0, len(drawing), 8224)
    )
    assert contents(compound({"Workbook": book})) == [JPEG, photo(3)]


def test_a_compressed_metafile():
    packed = zlib.compress(drawing := wmf(BMP))
    header = struct.pack("<16xI24xI2s", len(drawing), len(packed), b"\0\xfe")
    document = compound({"Data": bytes(99) + record(0xF01B2160, header + packed)})
    assert contents(document) == [drawing]


@pytest.mark.parametrize("mode", ["1", "P", "RGB"])
def test_a_bitmap_without_its_file_header(mode):
    Image.open(io.BytesIO(BMP)).convert(mode).save(bitmap := io.BytesIO(), "BMP")
    stored = record(0xF01F7A80, bytes(16) + b"\xff" + bitmap.getvalue()[14:])
    assert contents(compound({"Pictures": stored})) == [bitmap.getvalue()]


def test_embedded_objects():
    package = b"....\2\0a.bin\0C:\\a.bin\0\0\0\3\0\2\0\0\0t\0\5\0\0\0words and more"
    inner = compound({"\x01Ole10Native": package})
    slides = record(0x10110010, struct.pack("<I", len(inner)) + zlib.compress(inner))
    slides += record(0x10110000, inner)
    outer = compound({"PowerPoint Document": slides, "ObjectPool": {"_1": {"CONTENTS": JPEG}}})
    assert contents(outer) == [inner, inner, JPEG]
    assert files(inner) == {"Ole10Native/a.bin": b"words"}


def test_a_picture_in_an_unknown_stream_or_in_free_sectors():
    content = compound({"Own": b"abc" + JPEG, "Text": b"words " * 999}, spare=blip(photo(3)))
    found = {data: member.deleted for member, data in unpacked(content)}
    assert found == {b"abc" + JPEG: False, photo(3): True}


def test_attached_messages_and_a_compressed_body():
    tree = msg_tree({"a.jpg": JPEG, "inner": {"b.txt": b"words"}})
    # Starts with `{\rtf1` from the window, then literals, a run that overlaps itself, and the end.
    text = b"{\\pict\\jpegblip " + photo(3, 20).hex().encode()
    text += b" " * (-len(text) % 8)
    end = (207 + 12 + len(text)) % 4096
    packed = b"\x01\0\x04" + b" " * 7
    packed += b"".join(b"\0" + text[at : at + 8] for at in range(0, len(text), 8))
    packed += b"\x03" + struct.pack(">HH", end << 4 | 3, (end + 6) << 4)
    tree["__substg1.0_10090102"] = bytes(8) + b"LZFu" + bytes(4) + packed
    assert files(compound(tree)) == {
        "body.rtf": b"{\\rtf1" + b" " * 7 + text + text[-1:] * 5,
        "a.jpg": JPEG,
        "attachment-2/b.txt": b"words",
    }


def test_a_thumbnail_without_tables():
    picture = np.dstack(np.broadcast_arrays(*np.ogrid[0:240:5, 0:240:4], 30)).astype(np.uint8)
    stored = np.dstack([picture[::-1, :, ::-1], np.full(picture.shape[:2], 255, np.uint8)])
    inverted = Image.frombytes("CMYK", (60, 48), (~stored).tobytes())
    inverted.save(buffer := io.BytesIO(), "JPEG", quality=75, streamtype=2)
    bare = b"\xff\xd8" + buffer.getvalue()[buffer.getvalue().index(b"\xff\xc0") :]
    stream = struct.pack("<7I", 12, 1, len(bare) + 16, 1, len(bare), 60, 48) + bare
    (found,) = contents(compound({"1": stream}))
    assert abs(pixels(found) - picture).max() < 8


@pytest.mark.parametrize(
    "tree",
    [
        {"EncryptionInfo": b"\4\0\4\0", "EncryptedPackage": bytes(5000)},
        {"WordDocument": b"\xec\xa5" + bytes(9) + b"\x13" + bytes(500)},
        {"Workbook": b"\x09\x08\x10\0" + bytes(16) + b"\x2f\0\x36\0" + bytes(54)},
        {"PowerPoint Document": bytes(99) + record(0x2F14000F, b"\2\0\2\0" + bytes(190))},
        {"Current User": bytes(12) + b"\xdf\xc4\xd1\xf3"},
        {"ObjectPool": {"_1": {"EncryptedPackage": bytes(5000)}}},
    ],
    ids=lambda tree: next(iter(tree)),
)
def test_an_encrypted_document_is_refused(tree):
    _, (error,) = survivors(compound(tree))
    assert isinstance(error, Refused)
    assert "encrypted" in str(error)


def test_a_broken_chain_is_reported_and_its_sectors_are_read():
    content = bytearray(compound({"Data": bytes(5000) + blip()}))
    content[-512 + 8 : -512 + 12] = b"\xfe\xff\xff\xff"
    found, errors = survivors(bytes(content))
    assert found == [JPEG]
    assert "cut short" in str(errors)


def test_a_section_of_the_desktop_onenote():
    header = bytes.fromhex("e716e3bd65261145a4c48d4d0b7a9eac")
    section = bytes.fromhex("e4525c7b8cd8a74d") + bytes(1016)
    section += b"".join(header + struct.pack("<Q12x", len(one)) + one for one in (JPEG, b"words"))
    assert contents(section) == [JPEG, b"words"]
    _, (error,) = survivors(section + bytes.fromhex("67a0d1da85a36bfb"))
    assert isinstance(error, Refused)
