import json
from pathlib import Path

import pytest

from facesieve.cli import main
from support import fake_tensorrt
from support.fake_gpu import fake_gpu, find_all, recipe_for  # noqa: F401

pytestmark = pytest.mark.usefixtures("fake_gpu")


def compile_mtcnn(*options):
    return main(["compile", "--detector=mtcnn", "--json", *options])


@pytest.mark.parametrize(("flavour", "present"), [("rtx", ""), ("", "GeForce RTX 2070:7.5")])
def test_a_scan_uses_what_was_built(flavour, present, portrait, capsys, monkeypatch):
    monkeypatch.setenv("FACESIEVE_TENSORRT", flavour)
    monkeypatch.setenv("FAKE_GPUS", present)
    assert compile_mtcnn("--target=rtx-2070") == 0
    files = [Path(row["file"]) for row in json.loads(capsys.readouterr().out)]
    assert len(files) == len(fake_tensorrt.builds) == 5
    assert all(map(Path.exists, files))

    monkeypatch.setenv("FAKE_GPUS", "GeForce RTX 2070:7.5")
    assert len(find_all(recipe_for(precision=None), [portrait[::3, ::3]])[0]) == 1
    assert len(fake_tensorrt.builds) == 5


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("tesla-k40c", "--backend openvino"),
        ("gtx-1060", "--backend openvino"),
        ("rtx-2070", "FACESIEVE_TENSORRT=rtx"),
    ],
)
def test_what_cannot_be_built_says_what_to_use(target, advice, capsys):
    assert compile_mtcnn(f"--target={target}") == 2
    assert advice in capsys.readouterr().err


def test_for_this_cpu_and_for_another(fake_gpu, capsys, caplog):  # noqa: F811
    engines = fake_gpu / "cache" / "openvino"
    assert compile_mtcnn("--target=i5-3450", "--precision=fp32") == 0
    assert "engines only on that CPU" in caplog.text
    assert all(Path(row["file"]).exists() for row in json.loads(capsys.readouterr().out))
    assert not engines.exists()

    assert compile_mtcnn("--max-side=128", "--single-pass", "--precision=fp32") == 0
    assert len(list(engines.iterdir())) >= 3
