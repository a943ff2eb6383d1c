import numpy as np
import pytest

from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.export.errors import ConfigError

WIDER = """a/one.jpg
2
10 20 30 40 0 0 0 0 0 0
50 20 5 5 0 0 0 1 0 0
a/none.jpg
0
0 0 0 0 0 0 0 0 0 0
b/absent.jpg
1
1 1 9 9 0 0 0 0 0 0
b/two.jpg
1
1 2 3 4 0 0 0 0 0 0
"""


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.fixture
def wider(tmp_path):
    """The publisher's own layout, with one image missing."""
    touch(tmp_path / "WIDER_val/images", "a/one.jpg", "a/none.jpg", "b/two.jpg")
    touch(tmp_path / "wider_face_split", "wider_face_train_bbx_gt.txt")
    path = tmp_path / "wider_face_split/wider_face_val_bbx_gt.txt"
    path.write_text(WIDER)
    return path


def names(samples):
    return [sample.name for sample in samples]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n\r\n")])
def test_wider_is_read_from_its_folder_or_its_file(wider, encoding, newline, caplog):
    wider.write_text(WIDER.replace("\n", newline), encoding, newline="")
    for source in (wider, wider.parents[1]):
        one, none, two = load_dataset(source)
        assert one.boxes.tolist() == [[10, 20, 40, 60], [50, 20, 55, 25]]
        assert one.ignored.tolist() == [False, True]
        assert none.boxes.shape == (0, 4)
        assert two.path.is_file()
    assert "3 of the 4" in caplog.text


def test_selection_by_face_count_and_by_half(wider):
    assert names(load_dataset(wider, max_faces=4)) == ["a/one.jpg", "b/two.jpg"]
    assert names(load_dataset(wider, max_faces=1)) == ["b/two.jpg"]
    assert names(load_dataset(wider, half="odd")) == ["a/none.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no images"),
        ("a/one.jpg\n2\n1 2 3 4\nb/two.jpg\n", "line 1: 'a/one.jpg' needs 2 rows"),
        ("a/one.jpg\n1\n1 2 3 4\n5 6 7 8\n", "line 4: expected an image's name"),
        ("a/one.jpg\n1\n1 2 nan 4\n", "needs 1 rows"),
        ("a/one.jpg\n0\na/one.jpg\n0\n", "more than once"),
        ("c/other.jpg\n0\n", "none of the images"),
    ],
)
def test_a_bad_annotation_file_is_refused(wider, text, message):
    wider.write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_dataset(wider)


def test_an_fddb_ellipse_gets_its_bounding_box(tmp_path):
    touch(tmp_path, "originalPics/2002/img_1.jpg", "FDDB-folds/FDDB-fold-01.txt")
    folds = tmp_path / "FDDB-folds/FDDB-fold-01-ellipseList.txt"
    folds.write_text(f"2002/img_1\n1\n30 20 {np.pi / 2} 100 50  1\n")
    (sample,) = load_dataset(tmp_path)
    np.testing.assert_allclose(sample.boxes, [[80, 20, 120, 80]])


def test_the_published_ufdd_list_is_read_whole(data):
    samples = load_dataset(data / "ufdd", need_images=False)
    assert (len(samples), sum(len(sample.boxes) for sample in samples)) == (6424, 10895)
    assert all(sample.is_ufdd for sample in samples)
