import io
from email.message import EmailMessage

import pytest

from facesieve.engine.container import HEAD_BYTES, TAIL_BYTES, identify, open_container
from facesieve.engine.errors import Refused


def mail():
    message = EmailMessage()
    message["Subject"], message["From"] = "A long subject, " * 9, "a@example.org"
    message.add_attachment(b"photo", "image", "jpeg")
    return bytes(message)


SAMPLES = {
    "pst": b"!BDN\1\2\3\4SM\x17\0",
    "eml": mail(),
    "mbox": b"From a@example.org Mon Jan  5 10:00:00 2026\n" + mail(),
    "dvr": bytes(528) + b"HIKVISION@HANGZHOU",
    "ole": bytes.fromhex("d0cf11e0a1b11ae1"),
    "luks": b"LUKS\xba\xbe\0\2",
    "apfs": bytes(32) + b"NXSB\0\x10\0\0",
    "btrfs": bytes(65600) + b"_BHRfS_M",
    "sqlite": b"SQLite format 3\0" + bytes(999) + b"\xff\xd8\xff\xe0",
}


def sniff(content):
    return identify(content[:HEAD_BYTES], content[-TAIL_BYTES:])


@pytest.mark.parametrize("format", SAMPLES)
def test_each_is_refused_with_advice(format):
    kind = sniff(SAMPLES[format])
    assert kind == (format, "refused")
    with pytest.raises(Refused, match=r"cannot open: .*scan"):
        open_container(kind, io.BytesIO(SAMPLES[format]), None)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"1234      \n"])
def test_mail_as_programs_save_it(start):
    assert sniff(start + mail().replace(b"\n", b"\r\n")) == ("eml", "refused")


@pytest.mark.parametrize(
    "content",
    [b"", b"From here on, text\n", b"name: a\nfrom: b\n", b"SQLite format 3\0" + bytes(999)],
    ids=lambda content: repr(content[:12]),
)
def test_ordinary_files_pass(content):
    assert sniff(content) is None
