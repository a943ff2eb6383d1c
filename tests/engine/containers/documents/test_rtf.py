import contextlib
import io
import random
import struct

from facesieve.engine.containers.documents import rtf, sound
from facesieve.engine.errors import Refused
from support.carving import carved, jpeg, samples


def contents(text):
    document = rtf.open_container("rtf", io.BytesIO(text), None)
    found = {}
    for member in document.members():
        found[member.name] = rtf.Rtf(text).open(member.key).read()
        assert member.size == len(found[member.name])
    return found, carved(text, document.unread())


def document():
    png, bmp = samples()["png"], samples()["bmp"]
    package = struct.pack("<3I8s3I", 0x501, 2, 8, b"Package", 0, 0, 5) + b"inner" + b"preview"
    digits = jpeg().hex("\n", -64).encode()
    return b"".join(
        [
            rb"{\rtf1 \\pict ab {\*\shppict{\pict{\*\picprop{\sv ab}}\picw48\jpegblip ",
            rb"{\*\blipuid 52f7}" + digits + rb"}}{\nonshppict{\pict\wmetafile8 0100}}",
            rb"{\pict\pngblip\bin%d %s}" % (len(png), png),
            rb"{\pict\dibitmap0 %s}" % bmp[14:].hex().encode(),
            rb"{\object{\*\objdata %s}}" % package.hex().encode(),
            rb"{\*\datastore %s}}" % jpeg(1).hex().encode(),
        ]
    )


def test_pictures_and_objects():
    members = {
        "picture-1.jpg": jpeg(),
        "picture-2.png": samples()["png"],
        "picture-3.bmp": samples()["bmp"],
        "object-4": b"inner",
    }
    assert contents(document()) == (members, [jpeg(1)])


def test_fuzzing():
    """Damage raises nothing, and each key gives its bytes."""
    chance, whole = random.Random(0), document()
    words = [b"{", b"}", b"\\", b"\\bin9999999999 ", b"\\bin-5 ", b"\\pict", b"\\dibitmap", b"ff"]
    for _ in range(60):
        text = bytearray(whole[: chance.randrange(len(whole))])
        for _ in range(4):
            at = chance.randrange(min(len(text), chance.choice([200, 10**6])) + 1)
            text[at : at + chance.randrange(3)] = chance.choice(words)
        contents(bytes(text))


def test_fuzzing_the_tags_of_sound_files():
    chance = random.Random(0)
    for _ in range(100):
        for format, start in (("id3", b"ID3\3\0\x80"), ("ogg-sound", b"OggS" + bytes(10))):
            data = start + chance.randbytes(chance.randrange(40)) + jpeg()[: chance.randrange(2500)]
            with contextlib.suppress(Refused):
                tags = sound.open_container(format, io.BytesIO(data), None)
                for member in tags.members():
                    assert len(tags.open(member.key).read()) == member.size
