import json
import subprocess

import pytest

from facesieve.cli import main
from support.made_cases import HOSTILE, RECORDS, photo, write_case
from support.needs import require_program

TWO, NONE, _, BAD, LINK = (record.path for record in RECORDS)


@pytest.fixture
def case(tmp_path):
    (tmp_path / "evidence").mkdir()
    return write_case(tmp_path / "case.db", evidence=[tmp_path / "evidence"])


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ("", [TWO, NONE, HOSTILE, BAD, LINK]),
        ("--with-faces", [TWO, HOSTILE]),
        ("--min-faces 2", [TWO]),
        ("--min-score 0.85", [HOSTILE]),
        ("--min-match 0.5", [TWO]),
        ("--status FAILED,skipped", [BAD, LINK]),
        ("--type png", [NONE]),
        ("--path C/*", [BAD, LINK]),
        ("--deleted", [HOSTILE]),
        ("--no-deleted --with-faces", [TWO]),
        ("--sort score", [HOSTILE, TWO, NONE, BAD, LINK]),
        ("--sort match", [TWO, HOSTILE, NONE, BAD, LINK]),
        ("--sort size --status ok", [NONE, TWO, HOSTILE]),
        ("--sort path", [HOSTILE, NONE, TWO, BAD, LINK]),
    ],
)
def test_filters_and_orders(case, capsysbinary, options, paths):
    assert main(["results", case, *options.split()]) == 0
    lines = capsysbinary.readouterr().out.splitlines()
    assert [json.loads(line)["path"] for line in lines] == paths


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv", b"\xef\xbb\xbfpath,"), ("a.jsonld", b'{"@context"'), ("a.jsonl", b'{"path"')],
)
def test_the_extension_chooses_and_our_own_output_is_replaced(case, tmp_path, name, start):
    for _ in range(2):
        assert main(["results", case, "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("command", ["results", "report"])
def test_outputs_never_harm_other_files(case, tmp_path, command):
    (tmp_path / "notes").write_text("mine")
    for target in (tmp_path / "evidence/out", tmp_path / "notes", case):
        assert main([command, case, "-o", str(target)]) == 2
    assert (tmp_path / "notes").read_text() == "mine"
    assert not list((tmp_path / "evidence").iterdir())


def test_a_csv_of_an_earlier_release_is_replaced(case, tmp_path):
    (tmp_path / "a.csv").write_text(
        "path,status,error,format,size,md5,sha1,sha256,width,height,faces,face,x1,y1,x2,y2,score,"
        "match,frame,time_s,rotation,frames,smallest_face,modified,created,deleted,locator,"
        "path_base64\n",
        "utf-8-sig",
    )
    assert main(["results", case, "-o", str(tmp_path / "a.csv")]) == 0
    assert b",path_base64,track,superseded,carved," in (tmp_path / "a.csv").read_bytes()


def test_a_superseded_record_says_so(tmp_path, capsys):
    case = write_case(tmp_path / "case.db", [photo("a", 0.9, superseded=True), photo("b")])
    main(["results", case, "--format", "csv"])
    rows = capsys.readouterr().out.splitlines()
    assert [row.split(",")[-4] for row in rows] == ["superseded", "true", "false"]
    main(["results", case, "--format", "case"])
    nodes = json.loads(capsys.readouterr().out)["@graph"]
    assert [n["facesieve:superseded"] for n in nodes if "facesieve:status" in n] == [True, False]


@pytest.mark.parametrize("command", ["results", "report"])
@pytest.mark.parametrize("option", ["--min-match=0.5", "--min-match=0", "--sort=match"])
def test_matches_of_a_case_that_was_never_matched_are_wrong_use(tmp_path, capsys, command, option):
    case = write_case(tmp_path / "case.db", [photo("a", 0.9)], match=())
    assert main([command, case, option, "-o", str(tmp_path / "out")]) == 2
    assert "never compared with a reference photo" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_unfinished_case_is_flagged(tmp_path, caplog):
    assert main(["results", write_case(tmp_path / "case.db", finished=False)]) == 0
    assert "has not finished" in caplog.text


def test_case_uco_links_every_face_to_its_file(case, capsysbinary):
    main(["results", case, "--format", "case"])
    nodes = {node["@id"]: node for node in json.loads(capsysbinary.readouterr().out)["@graph"]}
    faces = [node for node in nodes.values() if node["@type"] == "uco-core:Annotation"]
    files = [nodes[face["uco-core:object"]["@id"]] for face in faces]
    paths = [file["uco-core:hasFacet"][0]["uco-observable:filePath"] for file in files]
    assert paths == [TWO, TWO, HOSTILE]
    listed = list(nodes.values())[-1]["uco-core:object"]
    assert [nodes[each["@id"]]["facesieve:status"] for each in listed] == [
        r.status for r in RECORDS
    ]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--min-faces", "9"]], ids=["all", "none"])
def test_case_uco_is_valid(case, tmp_path, options):
    main(["results", case, "-o", str(tmp_path / "a.jsonld"), *options])
    validate = require_program("case_validate")
    done = subprocess.run([validate, tmp_path / "a.jsonld"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
