import json
import sqlite3
from base64 import b32encode
from contextlib import closing
from hashlib import md5, sha1, sha256

import pytest

from facesieve import ConfigError
from facesieve.cli import main
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.coordinator.known import KnownFiles, cache, lists, sorting
from facesieve.engine.record import Record
from support.scans import make_folder, picture, scan, statuses, tarred, zipped

MD5, SHA1 = md5(b"a").hexdigest(), sha1(b"a").hexdigest()
SHA256 = sha256(b"a").hexdigest()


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
    known = KnownFiles([tmp_path / "list"])
    assert known.holds(Record("a", "ok", md5=MD5, sha1=SHA1))
    assert not known.holds(Record("b", "ok", md5=MD5[:-1] + "0", sha1=SHA1[:-1] + "0"))


def test_a_name_in_another_encoding_does_no_harm(tmp_path):
    (tmp_path / "list").write_bytes(f"{'0' * 32}  café\n{MD5}  été.jpg\n".encode("latin-1"))
    assert KnownFiles([tmp_path / "list"]).holds(Record("a", "ok", md5=MD5))


@pytest.mark.parametrize("text", ["", f"{MD5[1:]}\n", f"#{MD5}\n", f"{MD5}.jpg\n"])
def test_a_list_with_no_hash_is_wrong_use(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(ConfigError, match="holds no"):
        KnownFiles([tmp_path / "list"])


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


def encase(*digests):
    return b"HASH\r\n\xff\0".ljust(0x480, b"\0") + b"".join(d + b"\0\0" for d in digests)


def nsrl(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE METADATA (sha256, sha1, md5, file_name)")
        db.execute("CREATE VIEW FILE AS SELECT * FROM METADATA")  # as in the full sets
        db.execute("INSERT INTO METADATA VALUES (?, ?, ?, 'a')", [SHA256.upper(), SHA1, MD5])


def vics(indent):
    media = [{"MediaID": 1, "Name": "0" * 32, "MD5": MD5.upper(), "PhotoDNA": "QUJD" * 48}]
    return json.dumps({"value": [{"Media": media * 3}]}, indent=indent)


WRITERS = {
    "nsrl": nsrl,
    "encase": lambda path: path.write_bytes(encase(md5(b"a").digest())),
    "vics": lambda path: path.write_text(vics(None)),
    "vics-indented": lambda path: path.write_text(vics(2), "utf-16"),
    "base32": lambda path: path.write_bytes(b"SHA-1\r\n" + b32encode(sha1(b"a").digest())),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("piece", [7, 1 << 20])
def test_the_formats_that_labs_are_given(tmp_path, monkeypatch, kind, piece):
    monkeypatch.setattr(lists, "_PIECE", piece)
    WRITERS[kind](tmp_path / "list")
    known = KnownFiles([tmp_path / "list"])
    assert known.holds(Record("a", "ok", md5=MD5, sha1=SHA1, sha256=SHA256))
    assert known.summary["hashes"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["list"]


def test_every_sample_list_names_one_and_the_same_file(data):
    hashes = {"md5": "61f829f14f08a9f1d6a0144a072b24d0"}
    hashes["sha1"] = "1d4ea9b31c65d3e4d85d995fb4386686ef048240"
    hashes["sha256"] = "e26066809c69ac9bade3668945a68aa0a8cab79cc7ce9c2ca44ab235f76d25ba"
    paths = list((data / "field/hash-lists").iterdir())
    assert [KnownFiles([path]).holds(Record("a", "ok", **hashes)) for path in paths] == [True] * 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encase(bytes(16))[:-5], "cut short"),
        (b"SQLite format 3\0" + bytes(999), "not a sound NSRL"),
    ],
)
def test_a_damaged_list_is_wrong_use(tmp_path, content, cause):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        KnownFiles([tmp_path / "list"])


@pytest.mark.parametrize("spread", [lambda n: md5(b"%d" % n).digest(), lambda n: n.to_bytes(16)])
def test_a_large_list_is_indexed_once_and_again_when_it_changes(tmp_path, monkeypatch, spread):
    monkeypatch.setenv("FACESIEVE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "CACHED_FROM_BYTES", 0)
    monkeypatch.setattr(lists, "_PIECE", 5000)
    monkeypatch.setattr(sorting, "RUN_BYTES", 9000)
    digests = [spread(n) for n in range(4000)]
    (path := tmp_path / "list").write_text("\n".join(d.hex() for d in digests[::2] * 2))

    def held():
        with closing(KnownFiles([path, path])) as known:
            return [d for d in digests if known.holds(Record("", "ok", md5=d.hex()))], known.summary

    fingerprint = sha256(str(sum(map(int.from_bytes, digests[::2]))).encode()).hexdigest()[:32]
    assert held() == (digests[::2], {"hashes": 2000, "fingerprint": fingerprint})
    with monkeypatch.context() as patch:
        patch.setattr(cache, "read_list", None)
        assert held()[0] == digests[::2]
    [index] = (each for each in (tmp_path / "cache/hashes").iterdir() if not each.suffix)
    index.write_bytes(index.read_bytes()[:-50])
    assert held()[0] == digests[::2]
    path.write_text(digests[1].hex())
    assert held()[0] == [digests[1]]


def test_several_lists_on_the_command_line(tmp_path, capsys):
    evidence = make_folder(tmp_path / "evidence", {name: name.encode() for name in "abc"})
    make_folder(tmp_path, {"one": MD5.encode(), "two": encase(md5(b"c").digest())})
    options = [f"--skip-hashes={tmp_path / name}" for name in ("one", "two")]
    assert main(["scan", str(evidence), "--jsonl=-", *options]) == 0
    found = [json.loads(line)["status"] for line in capsys.readouterr().out.splitlines()]
    assert found == ["skipped", "not_media", "skipped"]
