"""Those marked for Windows run under Wine. See .ci/windows-python."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from facesieve import Case, ConfigError
from facesieve.cli import main
from facesieve.engine.files import outputs
from facesieve.engine.files.paths import plain_path, real_path, system_path
from support.scans import faulty_workers, make_folder, picture, read_jsonl, scan  # noqa: F401

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows's paths")


@windows_only
@pytest.mark.parametrize(
    ("path", "system", "plain"),
    [
        ("C:/a/../b/./c", r"\\?\C:\b\c", r"C:\b\c"),
        (r"C:\a\aux", r"\\?\C:\a\aux", None),
        (r"C:\a\name. ", r"\\?\C:\a\name. ", None),
        (r"\\server\share\a", r"\\?\UNC\server\share\a", None),
        (r"\\?\C:\a", r"\\?\C:\a", r"C:\a"),
        (r"\\?\GLOBALROOT\Device\Copy1\a", r"\\?\GLOBALROOT\Device\Copy1\a", None),
        ("NUL", "NUL", None),
    ],
)
def test_the_two_forms(path, system, plain):
    assert system_path(path) == system
    assert plain_path(system) == (plain or path)


@pytest.mark.usefixtures("faulty")
def test_a_mount_that_cannot_name_its_volume_is_scanned_and_guarded(tmp_path, monkeypatch):
    def as_on_winfsp(path, **options):
        if "mount" in Path(path).parts:
            raise OSError(22, "The volume does not contain a recognized file system")
        return realpath(path, **options)

    realpath = os.path.realpath
    evidence = make_folder(tmp_path / "mount", {"evidence/a.jpg": picture(1)}) / "evidence"
    expected = scan(evidence)
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "realpath", as_on_winfsp)
        assert scan(evidence, case=tmp_path / "case") == expected
        outputs.check_output(evidence.with_name("out"), [evidence], outputs.is_jsonl)
        with pytest.raises(ConfigError, match="inside the evidence"):
            outputs.check_output(evidence / "out", [evidence], outputs.is_jsonl)


@pytest.fixture
def deep(tmp_path):
    folder = tmp_path.joinpath(*["x" * 100] * 3)
    os.makedirs(system_path(folder))
    yield folder
    shutil.rmtree(system_path(tmp_path))


@pytest.mark.usefixtures("faulty")
def test_evidence_and_outputs_at_long_paths(deep):
    names = ["a.jpg", "aux", "dot."]
    make_folder(Path(system_path(deep / "evidence")), {name: picture(name) for name in names})
    evidence, case, out, page = (str(deep / name) for name in ("evidence", "case", "out", "a.html"))
    for _ in ("a new case", "resuming"):
        assert main(["scan", evidence, "--case", case, "--jsonl", out]) == 0
        records = read_jsonl(Path(system_path(out)))
        assert [(record["path"], record["status"]) for record in records] == [
            (os.path.join(evidence, name), "ok") for name in names
        ]
        assert records[0]["locator"] == os.path.join(real_path(evidence), "a.jpg")
        assert "?" not in records[0]["locator"]
    with Case(case) as opened:
        assert opened.totals().files == 3
    assert main(["report", case, "-o", page]) == 0
    assert os.path.getsize(system_path(page))
    assert main(["scan", evidence, "--jsonl", os.path.join(evidence, "out")]) == 2
