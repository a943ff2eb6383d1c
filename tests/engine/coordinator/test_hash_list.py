from hashlib import md5, sha1, sha256

import pytest

from facesieve import ConfigError
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.coordinator.hash_list import KnownFiles
from facesieve.engine.record import Record
from support.scans import make_folder, picture, scan, statuses, tarred, zipped

MD5, SHA1 = md5(b"a").hexdigest(), sha1(b"a").hexdigest()


@pytest.mark.parametrize(
    "text",
    [
        f"{MD5}\n",
        f"# list\r\n\r\n {MD5.upper()} \r\n",
        f"{MD5}  photo.jpg\n",
        f"MD5 (photo.jpg) = {MD5}\n",
        f'"SHA-1","FileName"\n"{SHA1.upper()}","a,b.jpg"\n',
        f"Known files\nname;md5\nphoto.jpg;{MD5}",
        f"photo.jpg\t{SHA1}\t12\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "list").write_bytes(text.encode(encoding))
    known = KnownFiles(tmp_path / "list")
    assert known.holds(Record("a", "ok", md5=MD5, sha1=SHA1))
    assert not known.holds(Record("b", "ok", md5=MD5[:-1] + "0", sha1=SHA1[:-1] + "0"))


def test_a_name_in_another_encoding_does_no_harm(tmp_path):
    (tmp_path / "list").write_bytes(f"{'0' * 32}  café\n{MD5}  été.jpg\n".encode("latin-1"))
    assert KnownFiles(tmp_path / "list").holds(Record("a", "ok", md5=MD5))


@pytest.mark.parametrize("text", ["", f"{MD5[1:]}\n", f"#{MD5}\n", f"{MD5}.jpg\n"])
def test_a_list_with_no_hash_is_wrong_use(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(ConfigError, match="holds no"):
        KnownFiles(tmp_path / "list")


def test_known_files_and_archives_get_a_record_and_no_scan(tmp_path):
    known = {"a": picture(1), "b": zipped({"x": b""}), "c": tarred({"x": bytes(SMALL_BYTES)})}
    other = {"d": tarred({"copy": picture(1), "zeros": bytes(SMALL_BYTES)})}
    hashes, evidence = tmp_path / "list", make_folder(tmp_path / "evidence", known | other)
    hashes.write_text("\n".join(sha256(content).hexdigest() for content in known.values()))
    records = scan(evidence, skip_hashes=hashes, case=tmp_path / "case")
    expected = dict.fromkeys([*known, "copy"], "skipped") | {"zeros": "not_media", "d": "container"}
    assert statuses(records) == expected
    with pytest.raises(ConfigError, match="skip_hashes"):
        scan(evidence, case=tmp_path / "case")
