import base64
import subprocess

import pytest

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import PastExpansion
from support.documents import Pst, files, photo, survivors, unpacked
from support.needs import require_program

FILES = {"a.jpg": photo(1, 200), "small.bin": b"words"}
PAGE = b'<img src="data:image/jpeg;base64,%b">' % base64.b64encode(photo(2, 150))


def exported(path, folder):
    command = [require_program("pffexport"), "-q", "-f", "html", "-t", folder / "out", path]
    subprocess.run(command, capture_output=True, check=False)
    return [file for file in folder.glob("out.*/**/*") if file.is_file()]


def test_an_attached_message_as_another_reader_sees_it(data, tmp_path):
    path = data / "public-evidence" / "testPST.pst"
    (theirs,) = (file for file in exported(path, tmp_path) if file.suffix == ".docx")
    ((name, ours),) = files(path.read_bytes()).items()
    assert name.endswith("Outlook/message-2097380/message-2097412/attachment.docx")
    assert ours == theirs.read_bytes()


@pytest.mark.parametrize("is_ansi", [False, True])
@pytest.mark.parametrize("cipher", [0, 1, 2])
def test_each_layout_and_cipher(is_ansi, cipher):
    box = Pst(is_ansi, cipher)
    for _ in range(20):
        box.add({})
    found = files(bytes(box.add(FILES, PAGE)))
    assert {name.rpartition("/")[2]: found[name] for name in found} == FILES | {"body.html": PAGE}


@pytest.mark.parametrize("is_ansi", [False, True])
def test_the_attachment_of_a_deleted_message(is_ansi):
    box = Pst(is_ansi).add({"a.jpg": photo(1)}).add({"b.jpg": photo(2, 200)}, deleted=True)
    found = {data: member.deleted for member, data in unpacked(bytes(box.add({})))}
    assert found == {photo(1): False, photo(2, 200): True}


def test_a_mailbox_that_has_lost_its_index():
    found, errors = survivors(bytes(Pst().add(FILES))[:-1024])
    assert found == [FILES["a.jpg"]]
    assert "cut short" in str(errors)


def test_a_damaged_body_does_not_hide_the_attachments():
    box = Pst()
    attachment = box.item({0x37010102: photo(1)})
    box.nodes.append((0x200004, *box.item({0x1000001E: b"words " * 999}, {37: attachment}), 0x122))
    del box.blocks[-4]
    found, errors = survivors(bytes(box))
    assert (found, len(errors)) == ([photo(1)], 1)


def test_messages_that_share_one_large_body_meet_a_limit(monkeypatch):
    monkeypatch.setattr(parts, "_GRACE", 0)
    box = Pst().add({}, b"words " * 50_000)
    box.nodes += [(0x300004 + 32 * n, *box.nodes[-1][1:]) for n in range(200)]
    _, (error,) = survivors(bytes(box))
    assert isinstance(error, PastExpansion)


@pytest.mark.parametrize("is_ansi", [False, True])
@pytest.mark.parametrize("cipher", [1, 2])
def test_another_reader_understands_the_made_mailboxes(tmp_path, is_ansi, cipher):
    (tmp_path / "a.pst").write_bytes(bytes(Pst(is_ansi, cipher).add({}, PAGE)))
    assert any(PAGE in file.read_bytes() for file in exported(tmp_path / "a.pst", tmp_path))
