import json
import os

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.cluster.hierarchy import fcluster, linkage

from facesieve import Case, Scanner, people
from facesieve.bench.people_speed import pairwise
from facesieve.cli import main
from facesieve.engine.people import clusters


def crowd(sizes, likeness, width=32):
    chance = np.random.default_rng(1)
    centres = np.repeat(chance.normal(size=(len(sizes), width)), sizes, axis=0)
    vectors = likeness**0.5 * centres + (1 - likeness) ** 0.5 * chance.normal(size=centres.shape)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def together(labels):
    return np.triu(labels[:, None] == labels, 1)


def clustered(vectors, threshold):
    return together(clusters.cluster(vectors, threshold, 1, lambda count: None))


@pytest.mark.parametrize("most_exact", [1000, 10])
def test_clusters_are_those_of_average_linkage(monkeypatch, most_exact):
    monkeypatch.setattr(clusters, "MOST_EXACT", most_exact)
    vectors = crowd([60, 30, 5, 5, 3, 2] + [1] * 60, 0.6)
    expected = together(fcluster(linkage(vectors, "average", "cosine"), 0.55, "distance"))
    assert (clustered(vectors, 0.45) ^ expected).sum() <= 0.01 * expected.sum()


def test_bursts_larger_than_a_list_of_neighbours_are_joined():
    bursts = np.repeat(crowd([2], 0.8), 40, axis=0) + 0.05 * crowd([1] * 80, 0)
    assert clustered(bursts, 0.45).sum() == 80 * 79 / 2


def test_groups_rank_by_distinct_files_and_leave_poor_faces_out(made, capsys):
    face = made.face
    files = {f"copy{n}": [face(0, stranger=1)] for n in range(3)}
    files |= {"a": [face(0.99), face(0, stranger=2)], "small": [face(0.99, side=20)]}
    files["unsure"] = [replace(face(0.99), score=0.75)]
    files["video"] = [face(0.98, 40, time_s=5), face(0.97, 60, time_s=6), face(0.98, 50, time_s=7)]
    assert main(["people", str(made.write(files)), "--json"]) == 0
    printed = capsys.readouterr()
    first, second = json.loads(printed.out)
    assert (first["files"], first["distinct_files"]) == (["a", "video"], 2)
    seen = first["appearances"][1]
    assert (seen["face"], seen["start"], seen["end"]) == (1, "00:00:05", "00:00:07")
    assert (len(second["files"]), second["distinct_files"]) == (3, 1)
    assert "1 like no other, and 2 too small" in printed.err
    with Case(made.case) as case:
        assert [group.files for group in case.groups()] == [first["files"], second["files"]]


def test_a_case_of_format_1_is_grouped_where_it_cannot_be_written(made, monkeypatch):
    before = made.write_format_1({"a": [made.face(0.99)], "b": [made.face(0.98)]}).read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert [sorted(group.files) for group in people(made.case).groups] == [["a", "b"]]
    assert made.case.read_bytes() == before


@pytest.mark.parametrize("sides", [[], [20], [100]])
def test_too_few_faces_make_no_group(made, sides):
    assert people(made.write({"a": [made.face(1, side) for side in sides]})).groups == []


@pytest.mark.slow
def test_precision_and_recall_on_lfw(models, data, tmp_path):
    with Scanner(case=tmp_path / "case.db") as scanner:
        paths = [record.path for record in scanner.scan(data / "lfw" / "images")]
    groups = people(tmp_path / "case.db").groups
    precision, recall = pairwise([group.files for group in groups], paths)
    assert precision >= 0.99
    assert recall >= 0.95
