from pathlib import Path

import numpy as np
import pytest

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import Sample, load_dataset
from facesieve.bench.accuracy.evaluation import accuracy_row, subsets
from facesieve.bench.accuracy.wider_protocol import load_levels
from support.needs import require_module

FACE, OTHER, EMPTY = [0, 0, 10, 10], [20, 0, 30, 10], [50, 50, 60, 60]


def sample(boxes, ignored=(), ellipses=None):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Sample("a.jpg", Path(), boxes, np.isin(np.arange(len(boxes)), ignored), ellipses)


def rows(*detections):
    return np.array([[*box, score] for box, score in detections], np.float32).reshape(-1, 5)


def noisy(samples, random):
    """Detections near the faces, some twice, and some false alarms."""
    found = []
    for boxes in (each.boxes for each in samples):
        near = np.concatenate([boxes, boxes[::3], random.uniform(0, 300, (3, 1)) + FACE])
        near += random.normal(0, 0.1, near.shape) * (near[:, 2:3] - near[:, :1])
        found.append(np.c_[near, random.uniform(0, 1, len(near))].astype(np.float32))
    return found


def test_a_case_worked_by_hand():
    found = rows((FACE, 0.9), (FACE, 0.8), (OTHER, 0.7), (EMPTY, 0.1))
    result = metrics.evaluate([sample([FACE, OTHER]), sample([FACE])], [found, rows()], 0.7)
    assert result.ap == pytest.approx(100 * (1 + 2 / 3) / 3)
    assert result.map11 == pytest.approx(100 * (4 + 3 * 2 / 3) / 11)
    assert (result.precision, result.recall, result.f1) == pytest.approx((2 / 3,) * 3)
    assert result.false_alarms == 1


def test_an_ignored_face_is_neither_missed_nor_a_false_alarm():
    found = rows((OTHER, 0.9), (OTHER, 0.8), (FACE, 0.7))
    result = metrics.evaluate([sample([FACE, OTHER, EMPTY], ignored=[1, 2])], [found], 0.5)
    assert (result.faces, result.ap, result.f1, result.false_alarms) == (1, 100, 1, 0)


def test_equal_scores_give_one_result_in_any_order():
    pair = [(FACE, 1), (EMPTY, 1)]
    for found in (rows(*pair), rows(*pair[::-1])):
        assert metrics.evaluate([sample([FACE])], [found], 0.5).ap == 50


def test_nothing_found_scores_zero():
    result = metrics.evaluate([sample([FACE])], [rows()], 0.5)
    assert (result.ap, result.map11, result.f1) == (0, 0, 0)


def test_a_box_is_compared_with_the_ellipse_itself():
    circle = sample([[0, 0, 100, 100]], ellipses=np.array([[50.0, 50, 0, 50, 50]]))
    inside = [15, 15, 85, 85]  # IoU 0.62 with the circle, 0.49 with its bounds
    around = [-15, -15, 115, 115]  # 0.46 and 0.59
    assert metrics.match(circle, rows((around, 0.9), (inside, 0.8))).hits.tolist() == [False, True]


def test_both_kinds_of_ap_equal_pycocotools():
    coco = require_module("pycocotools.coco")
    from pycocotools.cocoeval import COCOeval

    random = np.random.default_rng(0)
    samples = [sample([np.add([0, 0, 40, 50], 60 * k) for k in range(i % 5)]) for i in range(40)]
    found = noisy(samples, random)

    def entries(tables):
        return [
            {
                "image_id": image,
                "category_id": 1,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "score": score,
            }
            for image, table in enumerate(tables)
            for x1, y1, x2, y2, score in table.tolist()
        ]

    truth = coco.COCO()
    faces = entries(np.c_[each.boxes, each.boxes[:, 0]] for each in samples)
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(samples))],
        "categories": [{"id": 1}],
        "annotations": [f | {"id": k, "area": 1, "iscrowd": 0} for k, f in enumerate(faces, 1)],
    }
    truth.createIndex()

    def theirs(recalls):
        judge = COCOeval(truth, truth.loadRes(entries(found)), "bbox")
        judge.params.iouThrs, judge.params.recThrs = np.array([0.5]), recalls
        judge.evaluate()
        judge.accumulate()
        return 100 * judge.eval["precision"][0, :, 0, 0, -1].mean()

    ours = metrics.evaluate(samples, found, 0.5)
    assert 20 < ours.ap < 90
    assert ours.map11 == pytest.approx(theirs(np.arange(11) / 10))
    assert ours.ap == pytest.approx(theirs(np.arange(1, len(faces) + 1) / len(faces)))


def test_the_bootstrap_interval_is_near_the_binomial_one():
    found = [rows((FACE, 0.9)) if index % 2 else rows() for index in range(100)]
    matches = metrics.match_all([sample([FACE])] * 100, found)
    assert metrics.intervals(matches, 0.5)["recall"] == pytest.approx((0.402, 0.598), abs=0.015)


def test_recall_by_size():
    samples = [sample([FACE, OTHER, [0, 100, 64, 164]], ignored=[1])]
    matches = metrics.match_all(samples, [rows((FACE, 0.4), ([0, 100, 64, 164], 0.9))])
    table = metrics.recall_by_size(samples, matches, 0.5)
    assert [row for row in table if row[1]] == [("0-15", 1, 0), ("64-127", 1, 1)]


def official_ap(level, found):
    """The protocol step by step, as the data set's authors define it."""
    low, high = (f(np.concatenate(found)[:, 4].astype(float)) for f in (np.min, np.max))
    outcomes = []  # rescaled score, and whether it is a new face
    for each, table in zip(level, found, strict=True):
        seen = set()
        for *box, score in sorted(table.tolist(), key=lambda row: -row[4]):
            sides = np.minimum(box[2:], each.boxes[:, 2:]) - np.maximum(box[:2], each.boxes[:, :2])
            shared = (sides + 1).clip(0).prod(1)
            areas = (each.boxes[:, 2:] - each.boxes[:, :2] + 1).prod(1)
            ious = shared / (areas + (box[2] - box[0] + 1) * (box[3] - box[1] + 1) - shared)
            face = ious.argmax() if ious.max() >= 0.5 else None
            if face is None or not each.ignored[face]:
                outcomes.append(((score - low) / (high - low), face not in {None, *seen}))
                seen.add(face)
    scores, new = np.array(outcomes).T
    passed = [scores >= 1 - step / 1000 for step in range(1, 1001)]
    precision = [new[mask].mean() if mask.any() else 0 for mask in passed]
    recall = [new[mask].sum() / sum((~each.ignored).sum() for each in level) for mask in passed]
    return 100 * sum(gain * max(precision[k:]) for k, gain in enumerate(np.diff([0, *recall])))


def test_widers_levels_equal_a_plain_run_of_the_protocol(data):
    samples = load_dataset(data / "wider-crowds")
    levels = load_levels(data / "wider-protocol", samples)
    found = noisy(samples, np.random.default_rng(1))
    table = {s.name: accuracy_row(s, 0.5) for s in subsets(samples, found, levels)}
    assert table["easy"]["faces"] < table["medium"]["faces"] < table["hard"]["faces"]
    for name, level in levels.items():
        assert table[name]["ap"] == pytest.approx(official_ap(level, found), abs=0.01)
