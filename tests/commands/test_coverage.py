import json
import random

import pytest

from facesieve import Case, coverage_of
from facesieve.cli import main
from facesieve.engine.files.randomness import LEAST_BYTES, looks_encrypted
from facesieve.engine.record import Record
from facesieve.engine.reports.coverage import general_cause
from facesieve.engine.reports.statement import statement
from support.made_cases import HOSTILE, write_case
from support.scans import make_folder, scan, zipped

NOISE = random.Random(0).randbytes(LEAST_BYTES)


def locator_of(path):
    outer, *keys = path.split("!/")
    return "#".join([outer, *(key.replace("/", ":") for key in keys)])


def record(path, status, size, error=None, format=None):
    return Record(path, status, error, format, size, locator=locator_of(path))


RECORDS = [
    record("/e/Exhibit 1/a.jpg", "ok", 100),
    record("/e/Exhibit 1/d.img!/partition-1/a.zip!/secret", "refused", 30, "encrypted"),
    record("/e/Exhibit 1/d.img!/partition-1/a.zip!/b.jpg", "partial", 20, "cut after 20 bytes"),
    record("/e/Exhibit 1/d.img!/partition-1/a.zip", "container", 200, format="zip"),
    record("/e/Exhibit 1/d.img!/partition-2", "refused", 500, "encrypted"),
    record("/e/Exhibit 1/d.img", "container", 1000, format="disk"),
    record("/e/Exhibit 11/c.jpg", "partial", 7, "cut after 1,007 bytes"),
    record(f"/e/Exhibit 11/{HOSTILE}", "failed", None, "read error"),
]
EXHIBITS = ["/e/Exhibit 1", "/e/Exhibit 11", "/e/Exhibit 2"]


def figures(tally):
    sizes = tally.bytes, tally.examined_bytes, tally.partial_bytes, tally.unexamined_bytes
    return tally.name, tally.files, tally.examined_files, *sizes


def test_every_file_and_byte_is_counted_once_for_its_exhibit_and_volume(tmp_path):
    with Case(write_case(tmp_path / "case", RECORDS, EXHIBITS)) as case:
        coverage = coverage_of(case)
    assert list(map(figures, [coverage.total, *coverage.exhibits, *coverage.volumes])) == [
        ("All", 8, 3, 1107, 550, 27, 530),
        ("/e/Exhibit 1", 6, 3, 1100, 550, 20, 530),
        ("/e/Exhibit 11", 2, 0, 7, 0, 7, 0),
        ("/e/Exhibit 2", 0, 0, 0, 0, 0, 0),
        ("/e/Exhibit 1/d.img!/partition-1", 3, 1, 200, 150, 20, 30),
        ("/e/Exhibit 1/d.img!/partition-2", 1, 0, 500, 0, 0, 500),
    ]
    assert [(c.status, c.cause, c.files, c.bytes) for c in coverage.not_examined] == [
        ("partial", "cut after N bytes", 2, 27),
        ("refused", "encrypted", 2, 530),
        ("failed", "read error", 1, 0),
    ]


@pytest.mark.parametrize(
    ("format", "key", "name", "volume"),
    [
        ("disk", "0:5:-1:0", "partition-1/a.jpg", ""),
        ("disk", "512:5:-1:0", "partition-1/volume-1/a.jpg", "!/partition-1"),
        ("disk", "512:1:17:0", "partition-1/volume-2/a.jpg", "!/partition-1/volume-2"),
        ("disk", "512:root/0:5:-1:0", "partition-1/root/etc/a.jpg", "!/partition-1/root"),
        ("disk", "0:vm/512:5:-1:0", "vm/partition-1/etc/a.jpg", "!/vm/partition-1"),
        ("disk", "0:root/space:9:[file slack]", "root/[file slack]", "!/root"),
        ("disk", "space:9:partition-2/[file slack]", "partition-2/[file slack]", "!/partition-2"),
        ("ewf", "space:9:[unp", "[unpartitioned space] [from byte 9]", "!/[unpartitioned space]"),
        ("vhd", "0:shadow-1/5:-1:0", "[shadow copy 1]/Users/a.jpg", "!/[shadow copy 1]"),
        ("aff4", "image-1/512:5:-1:0", "image-1/partition-1/a.jpg", "!/image-1/partition-1"),
        ("aff4", "3", "information.turtle", None),
        ("vhd", "carved:5-9", "carved-at-5.jpg", None),
    ],
)
def test_a_file_is_counted_for_its_own_volume(tmp_path, format, key, name, volume):
    member = Record(f"/d!/{name}", "ok", size=4, locator=f"/d#{key}")
    records = [member, record("/d", "container", 9, format=format)]
    with Case(write_case(tmp_path / "case", records)) as case:
        names = [tally.name for tally in coverage_of(case).volumes]
    assert names == ([] if volume is None else [f"/d{volume}"])


@pytest.mark.parametrize(("free", "sizes"), [("not_media", (70, 0, 30)), ("skipped", (0, 0, 100))])
def test_a_deleted_file_is_a_part_of_the_unallocated_space(tmp_path, free, sizes):
    gone = Record("/d!/a.zip", "refused", "encrypted", size=30, locator="/d#0:5:-1:0", deleted=True)
    space = record("/d!/[unallocated space]", free, 100)
    records = [gone, space, record("/d", "container", 100, format="disk")]
    with Case(write_case(tmp_path / "case", records)) as case:
        assert figures(coverage_of(case).volumes[0])[3:] == (100, *sizes)


@pytest.mark.parametrize(("carve", "word"), [(True, "on"), (False, "off")])
def test_the_method_says_whether_carving_was_on(tmp_path, carve, word):
    with Case(write_case(tmp_path / "case", RECORDS)) as case:
        coverage = coverage_of(case)
    coverage.manifest["carve"] = carve
    assert f"Carving was {word}:" in " ".join(statement(coverage)[-2].sentences)


def test_a_container_whose_only_member_is_of_unknown_size_and_unread_is_not_examined(tmp_path):
    records = [record("/a.gz!/a", "refused", None, "a bomb"), record("/a.gz", "container", 9)]
    with Case(write_case(tmp_path / "case", records)) as case:
        assert figures(coverage_of(case).total) == ("All", 2, 1, 9, 0, 0, 9)


def test_the_statement_lists_every_path_and_obeys_none(tmp_path, capsys):
    assert main(["coverage", write_case(tmp_path / "case", RECORDS, EXHIBITS)]) == 0
    text = capsys.readouterr().out
    assert "3 were examined whole, 2 in part, and 3 not at all" in text
    assert "500  /e/Exhibit 1/d.img!/partition-2\n" in text
    assert "7  /e/Exhibit 11/c.jpg  cut after 1,007 bytes\n" in text
    assert ("\x1b" in text, "DID NOT FINISH" in text, "Signed: ___" in text) == (False, False, True)


def test_a_scan_that_was_cut_short_shows_until_its_own_evidence_is_finished(tmp_path, capsys):
    for exhibit, finished, shows in [(0, False, True), (1, True, True), (0, True, False)]:
        main(["coverage", write_case(tmp_path / "case", [], [EXHIBITS[exhibit]], finished)])
        assert ("DID NOT FINISH" in capsys.readouterr().out) == shows


def test_many_single_files_share_a_line(tmp_path):
    records = [record(f"/e/{number}", "ok", 2) for number in range(30)]
    named = [each.path for each in records[:25]]
    with Case(write_case(tmp_path / "case", records, named)) as case:
        assert list(map(figures, coverage_of(case).exhibits)) == [
            ("Other files", 30, 30, 60, 60, 0, 0)
        ]


def test_a_scan_notices_files_that_look_encrypted(tmp_path, capsys):
    files = {"vault": NOISE, "small": NOISE[:9000], "zeros": bytes(LEAST_BYTES)}
    files["z.zip"] = zipped({"headed": b"a plain header".ljust(300) + NOISE})
    scan(make_folder(tmp_path / "e", files), case=tmp_path / "case")
    assert main(["coverage", str(tmp_path / "case"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["looks_encrypted"]
    assert [item["path"][-5:] for item in found] == ["vault", "eaded"]


def test_ordinary_compressed_data_is_less_even(portrait_file):
    assert not looks_encrypted(portrait_file.read_bytes()[700:], LEAST_BYTES)
    assert looks_encrypted(NOISE[:60_000], LEAST_BYTES)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("a symbolic link, not followed; it points to /a/7", "a symbolic link, not followed"),
        ("cannot decode h264: it ends at 1.5 s", "cannot decode h264: it ends at N s"),
        ("the 7z checksum of an E01 or UTF-8", "the 7z checksum of an E01 or UTF-8"),
    ],
)
def test_a_cause_drops_what_differs_between_files(error, cause):
    assert general_cause(error) == cause
