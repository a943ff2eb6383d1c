import base64
import binascii
import email
import io
import subprocess

import pytest

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import Refused
from support import documents
from support.documents import files, kind_of, message, opened, photo, survivors
from support.needs import require_program

FILES = {"één foto.jpg": photo(1), "notes.bin": b"words", "b.png": photo(2, 50, "PNG")}
MAIL = bytes(message(FILES))


def uuencoded(name, data):
    lines = (binascii.b2a_uu(data[at : at + 45], backtick=True) for at in range(0, len(data), 45))
    return f"begin 644 {name}\n{b''.join(lines).decode()}`\nend\n"


@pytest.mark.parametrize(
    ("format", "content"),
    {
        "unix": ("eml", MAIL),
        "windows": ("eml", b"\xef\xbb\xbf" + MAIL.replace(b"\n", b"\r\n")),
        "apple": ("emlx", b"%-10d\n%b<?xml version='1.0'?><plist/>" % (len(MAIL), MAIL)),
        "outlook": (
            "olk15",
            b"\xd0\x0d" + bytes(30) + b"crSM\0\0\0\0" + MAIL.replace(b"\n", b"\r"),
        ),
    }.values(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mail_as_programs_save_it(format, content):
    assert kind_of(content).format == format
    assert files(content) == FILES


@pytest.mark.parametrize("content", [b"", b"From here on, text\n", b"name: a\nfrom: b\n"])
def test_ordinary_text_is_no_mail(content):
    assert kind_of(content) is None


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "binary"])
@pytest.mark.parametrize("piece", [101, 1 << 20])
def test_encodings_across_pieces(encoding, piece, monkeypatch):
    monkeypatch.setattr(parts, "PIECE", piece)
    encode = {"base64": base64.encodebytes, "binary": bytes}.get(
        encoding, lambda data: binascii.b2a_qp(data, istext=False)
    )
    content = b"Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: image/jpeg\n"
    content += b"Content-Transfer-Encoding: %b\n\n%b\n--b--" % (encoding.encode(), encode(photo(1)))
    assert files(content) == {"part.jpg": photo(1)}


def test_base64_that_is_padded_on_every_line():
    lines = b"\n".join(base64.b64encode(photo(1)[at : at + 50]) for at in range(0, 20000, 50))
    headers = b"MIME-Version: 1.0\nContent-Type: image/jpeg\nContent-Transfer-Encoding: BASE64\n\n"
    assert files(headers + lines) == {"part.jpg": photo(1)}


def test_an_attached_message_is_a_member():
    outer = message({})
    outer.add_attachment(message(FILES), filename="inner.eml")
    assert files(files(bytes(outer))["inner.eml"]) == FILES


@pytest.mark.parametrize("encoding", ["7bit", "quoted-printable", "base64"])
def test_files_in_a_body(encoding):
    mail = message({})
    mail.set_content(
        f"See\n{uuencoded('a.jpg', photo(1))}and\n{uuencoded('b', b'b' * 50)}", cte=encoding
    )
    page = f'<img src="data:image/jpeg;base64,{base64.b64encode(photo(2)).decode()}">\n'
    mail.add_alternative(page, "html", cte="quoted-printable")
    assert files(bytes(mail)) == {"a.jpg": photo(1), "b": b"b" * 50, "body.html": page.encode()}


def test_a_message_that_is_cut_short():
    found, errors = survivors(MAIL[:-500])
    assert found[0] == photo(1)
    assert FILES["b.png"].startswith(found[2][:-3])
    assert "cut short" in str(errors)


def test_parts_without_end_are_refused():
    layer = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    _, (error,) = survivors(b"".join(layer % (n, n) for n in range(2000)))
    assert isinstance(error, Refused)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_mailbox(end, monkeypatch):
    monkeypatch.setattr(parts, "PIECE", 3000)
    text = "From now on we meet at 10:30\n\nSent: From a@b Mon Jan  5 10:00:00 2026\nTo: me\n"
    messages = [message({"a.jpg": photo(seed, 30 + seed)}, text) for seed in range(9)]
    found = files(documents.mbox(messages).replace(b"\n", end))
    assert list(found.values()) == [(bytes(one) + b"\n").replace(b"\n", end) for one in messages]


def test_a_mailbox_tells_about_how_many_messages_it_has():
    box = opened(documents.mbox([message(FILES)] * 40))
    next(box.members())
    assert box.count == 40


def test_an_outlook_express_store():
    messages = [MAIL, bytes(message({})), bytes(message({"a": photo(3)}))]
    assert list(files(documents.dbx(messages)).values()) == messages


def test_tnef_and_what_survives_of_it():
    attachments = {"a.jpg": photo(1), "b.jpg": photo(2)}
    content = documents.tnef(attachments)
    assert files(content) == attachments
    found, errors = survivors(content[:-100])
    assert (found, len(errors)) == ([photo(1)], 2)


def test_tnef_as_another_reader_sees_it(data, tmp_path):
    path = data / "public-evidence" / "testWINMAIL.dat"
    subprocess.run([require_program("tnef"), "-C", tmp_path, path], check=True)
    expected = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert len(expected) == 5
    assert files(path.read_bytes()) == expected


def test_a_saved_page_as_python_sees_it(data):
    content = (data / "public-evidence" / "testMHTMLFirefox.mhtml").read_bytes()
    *_, picture = email.message_from_binary_file(io.BytesIO(content)).walk()
    assert files(content)["sflogo.png"] == picture.get_payload(decode=True)


@pytest.fixture(scope="module")
def openssl(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("keys"), require_program("openssl")

    def run(command, text=b""):
        command = [program, *command.split()]
        return subprocess.run(
            command, input=text, cwd=folder, capture_output=True, check=True
        ).stdout

    run("req -x509 -newkey rsa:1024 -nodes -subj /CN=a -keyout key -out certificate")
    return run


@pytest.mark.parametrize("options", ["", "-stream"])
def test_signed_mail_is_opened(openssl, options):
    signed = openssl(f"cms -sign -binary -nodetach -signer certificate -inkey key {options}", MAIL)
    assert files(files(signed)["smime.p7m"]) == {"signed.eml": MAIL}


def test_a_signature_alone_is_no_container(openssl):
    assert kind_of(openssl("cms -sign -signer certificate -inkey key -outform DER", MAIL)) is None


def test_a_picture_in_the_headers_is_left_to_be_carved():
    face = b"Face: %b\n" % base64.b64encode(photo(1, 20, "PNG"))
    assert opened(b"From: a\n" + face + MAIL).unread().size > len(face)
    assert opened(MAIL).unread().size == 0


def test_encrypted_mail_is_refused(openssl):
    armoured = message({}, "Hello\n-----BEGIN PGP MESSAGE-----\n\nabcd\n")
    for content in (
        openssl("cms -encrypt -aes128 certificate", MAIL),
        openssl("cms -encrypt -aes128 -outform DER certificate", MAIL),
        b"MIME-Version: 1.0\nContent-Type: multipart/encrypted; boundary=b\n\n--b--",
        bytes(armoured),
    ):
        _, (error,) = survivors(content)
        assert isinstance(error, Refused)
        assert "encrypted" in str(error)
