import json

import numpy as np
import pytest

from facesieve.cli import main
from support.embedders import saved, small


@pytest.fixture
def audit(tmp_path, portrait):
    """Thirty pictures a group. Twelve of the second group's are blank."""
    folder, face, rows = tmp_path / "set", small(portrait, 80), ["file,kind"]
    folder.mkdir()
    for number in range(60):
        saved(folder / f"{number}.png", face if number < 48 else np.zeros_like(face))
        rows.append(f"{number}.png,{'one' if number < 30 else '$x^$'}")
    (folder / "labels.csv").write_text("\n".join(rows))
    given = ["audit", folder, "--labels", folder / "labels.csv", "--by", "kind", "--single-pass"]
    return lambda *more: main(list(map(str, [*given, "--workers", 1, *more])))


def test_compares_detectors(audit, capsys, tmp_path):
    detectors = ["--detector", "haar:cascades=alt", "--detector", "haar"]
    assert audit(*detectors, "--json", "--plot", tmp_path / "audit.png") == 0
    results = json.loads(capsys.readouterr().out)
    assert [(each["detector"], each["gap"], each["worst"]) for each in results] == [
        ("haar:cascades=alt fp32", 40, "$x^$"),
        ("haar fp32", 40, "$x^$"),
    ]
    assert (tmp_path / "audit.png").stat().st_size > 5000


def test_prints_tables(audit, capsys):
    assert audit("--detector", "haar") == 0
    text = capsys.readouterr().out
    assert "42.3 to 75.4" in text
    assert "2 of 2" in text


def test_wrong_use(audit, capsys, tmp_path):
    for arguments, message in (
        (["--plot", tmp_path / "set" / "audit.png"], "inside the evidence"),
        (["--set-aside", "nobody"], "no group named"),
        (["--detector", "haar:colour=1"], "no option"),
    ):
        assert audit(*arguments) == 2
        assert message in capsys.readouterr().err
