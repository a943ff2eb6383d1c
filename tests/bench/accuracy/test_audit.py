import numpy as np
import pytest

from facesieve.bench.accuracy.audit import audit, size_strata
from facesieve.bench.accuracy.group_labels import load_labelled
from facesieve.export.errors import ConfigError
from support.embedders import saved


def audited(aside=(), **counts):
    """Groups given as (found, faces), all of one size."""
    groups = [name for name, (_, faces) in counts.items() for _ in range(faces)]
    found = np.concatenate([np.arange(faces) < hits for hits, faces in counts.values()])
    return audit(groups, found, np.full(len(found), 50.0), aside)


def test_rates_intervals_gap_and_stability():
    result = audited(a=(81, 100), b=(79, 100), c=(40, 100), d=(0, 5))
    a, _, c, d = result.groups
    assert (a.rate, a.low, a.high, a.size_adjusted) == (81, 72.2, 87.5, 81)
    assert (result.gap, result.best, result.worst) == (41, "a", "c")
    assert result.p < 0.001
    assert (a.stable, c.stable, d.stable, d.too_small) == (True, False, None, True)


def test_equal_groups_show_no_gap():
    result = audited(a=(40, 40), b=(40, 40))
    assert (result.gap, result.worst, result.p, result.size_adjusted_p) == (0, None, 1, 1)
    assert all(group.stable for group in result.groups)


def test_one_group_is_not_compared():
    assert audited(a=(30, 40), b=(1, 29)).gap is None
    assert audited(["UNKNOWN"], a=(30, 40), b=(32, 40), unknown=(0, 40)).gap == 5


@pytest.mark.parametrize("penalty", [0, 0.3])
def test_size_is_told_from_group(penalty):
    random = np.random.default_rng(1)
    second = np.arange(2000) >= 1000
    sizes = np.exp(random.normal(4 - 0.6 * second, 0.7))
    found = random.random(2000) < (1 - penalty * second) / (1 + (30 / sizes) ** 3)
    result = audit(np.where(second, "b", "a"), found, sizes)
    assert (result.gap > 15, result.p < 0.001) == (True, True)
    assert (result.size_adjusted_gap > 5, result.size_adjusted_p < 0.05) == (bool(penalty),) * 2


def test_equal_sizes_share_a_stratum():
    strata = size_strata(np.repeat([9.0, 5, 7], 50))
    assert [len(set(part)) for part in strata.reshape(3, 50)] == [1, 1, 1]
    assert len(set(strata)) == 3


@pytest.fixture
def labelled(tmp_path):
    (tmp_path / "images").mkdir()
    saved(tmp_path / "images" / "a.png", np.zeros((4, 9, 3), np.uint8))
    boxes = "a.png\n3\n0 0 10 40 0 0 0 0 0 0\n50 0 9 9 0 0 0 0 0 0\n70 0 9 9 0 0 0 1 0 0\n"
    (tmp_path / "x_bbx_gt.txt").write_text(boxes)

    def load(text, *by):
        (tmp_path / "labels.csv").write_text(text)
        return load_labelled(str(tmp_path), str(tmp_path / "labels.csv"), by)

    return load


def test_rows_name_boxes(labelled):
    rows = "images\\a.png;1;Dark;\na.png;0;DARK;x\x1b\na.png;2;invalid;x\ngone.png;0;a;b\n"
    faces = labelled(f"File;Face;Skin Tone;age\n{rows}", "skin_tone+age")
    assert faces.groups == {"skin_tone+age": ["Dark, (blank)", "Dark, x\\x1b"]}
    assert faces.sizes.tolist() == [9, 20]
    assert faces.detected([np.array([[0, 0, 10, 38, 0.9]], np.float32)]).tolist() == [False, True]


def test_rows_name_pictures(labelled):
    faces = labelled("file,g\nimages/a.png,x\n", "g")
    assert faces.sizes.tolist() == [6]
    assert [faces.detected([np.ones((n, 5), np.float32)])[0] for n in (0, 1)] == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,other\na.png,x\n", "no header row"),
        ("file,g\n", "no rows"),
        ("file,g\ngone.png,x\n", "gone.png"),
        ("file,g\nlabels.csv,x\n", "not a picture"),
        ("file,face,g\na.png,3,x\n", "no face '3'"),
        ("file,face,g\na.png,0,x\na.png,0,y\n", "two different labels"),
    ],
)
def test_faulty_labels_are_named(labelled, text, message):
    with pytest.raises(ConfigError, match=message):
        labelled(text, "g")
