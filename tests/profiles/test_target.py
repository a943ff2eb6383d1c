import csv

import pytest

from facesieve.engine.cpu import usable_cores
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.profiles.published import impv, published_accuracy
from facesieve.profiles.target import apply_target, load_target, target_names


def test_every_machine_of_the_paper_is_a_target():
    targets = [load_target(name) for name in target_names() if name != "local"]
    assert sorted(target.kind for target in targets) == ["cpu"] * 5 + ["gpu"] * 7
    assert all(bool(t.compute_capability) == (t.kind == "gpu") for t in targets)


def test_published_figures_are_the_papers_less_its_misprint(data):
    with (data.parent / "papers" / "tradeoff-tables.csv").open() as file:
        rows = list(csv.DictReader(file))
    accuracy, differing = published_accuracy(), []
    for row in rows:
        source = load_target(row["hardware"]).published if row["hardware"] else accuracy
        figures = getattr(source, row["measure"])[row["dataset"]][row["detector"]]
        if figures.get(int(row["resize_percent"])) != float(row["value"]):
            differing.append(row["value"])
    assert differing == ["0.376"]


def test_impv_gives_table_6():
    cpus = [t for t in map(load_target, target_names()) if t.kind == "cpu" and t.published]
    times = [target.published.seconds_per_image["wider"]["dsfd"] for target in cpus]
    assert sum(impv(t[100], t[25]) for t in times) / 5 == pytest.approx(93.46, abs=0.02)
    assert impv(56.10, 45.67, higher_is_better=True) == pytest.approx(-18.60, abs=0.02)


def test_a_mistyped_target_gets_a_suggestion():
    with pytest.raises(ConfigError, match="did you mean xeon-e5"):
        load_target("xeon-e6")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title: [", "line"),
        ("title: x\nkind: tpu", "cpu or gpu"),
        ("title: x\nkind: cpu\nthreds: 4", "threds"),
        ("title: x\nkind: cpu\nthreads: 0", "threads"),
        ("title: x\nkind: cpu\nbackend: cuda", "backend must be"),
    ],
)
def test_a_malformed_target_names_the_cause(tmp_path, text, cause):
    (tmp_path / "lab.yaml").write_text(text)
    with pytest.raises(ConfigError, match=rf"(?s)lab\.yaml.*{cause}"):
        load_target(tmp_path / "lab.yaml")


@pytest.mark.parametrize(
    ("target", "device", "same"),
    [
        ("xeon-e5", "Intel(R) Xeon(R) CPU E5-2630 0 @ 2.30GHz", True),
        ("xeon-e5", "Intel(R) Xeon(R) CPU E5-2630 v4 @ 2.20GHz", False),
        ("i5-3450", "Intel(R) Core(TM) i5-3450S CPU", False),
        ("rtx-2060", "NVIDIA GeForce RTX 2060", True),
        ("rtx-2060", "NVIDIA GeForce RTX 2060 SUPER", False),
        ("gtx-1050-ti", "NVIDIA GeForce GTX 1050 Ti", True),
    ],
)
def test_a_variant_is_not_the_target(target, device, same):
    assert load_target(target).is_device(device) is same


def test_a_target_fills_only_what_the_user_left_open():
    target = load_target("xeon-e5")
    settings, workers = apply_target(target, Settings())
    assert (settings.backend, settings.precision) == ("openvino", "fp32")
    assert workers == min(12, usable_cores())
    settings, workers = apply_target(target, Settings(precision="int8"), 7)
    assert (settings.precision, workers) == ("int8", 7)
    assert apply_target(load_target("rtx-2060"), Settings(backend="openvino"))[0].precision is None


def test_int8_is_asked_only_of_a_detector_that_has_it():
    target = load_target("i7-4790k")
    assert apply_target(target, Settings(detector="mtcnn"))[0].precision == "int8"
    assert apply_target(target, Settings(detector="haar"))[0].precision is None


def test_letter_case_does_not_matter(tmp_path):
    (tmp_path / "lab.yaml").write_text("title: x\nkind: GPU\nbackend: TensorRT\nprecision: FP16")
    target = load_target(tmp_path / "lab.yaml")
    assert (target.kind, target.backend, target.precision) == ("gpu", "tensorrt", "fp16")
