import pytest

from facesieve.bench.verification.pairs import load_pairs
from facesieve.export.errors import ConfigError

PLAIN = [("a.jpg", "b.jpg", 1), ("c.jpg", "d.jpg", 1), ("a.jpg", "c.jpg", 0), ("b.jpg", "d.jpg", 0)]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(pairs):
    names = [photo.name for photo in pairs.photos]
    return [(names[a], names[b], s) for (a, b), s in zip(pairs.indexes, pairs.same, strict=True)]


@pytest.fixture
def write(tmp_path):
    touch(tmp_path, "a.jpg", "b.jpg", "c.jpg", "d.jpg")

    def write(text, encoding="utf-8"):
        (tmp_path / "pairs.txt").write_text(text, encoding, newline="")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("above", "row", "encoding"),
    [
        ("", "{} {} {}\n", "utf-8"),
        ("same,a,b\n", "{2},{0},{1}\n", "utf-8"),
        ("first,second,same\n", "{},{},{}\n", "utf-8-sig"),
        ("Case 12;;\r\n\r\nA;B;Same\r\n", "{};{};{}\r\n", "utf-16"),
        ("", "{}\t{}\t{}\tnote\n", "utf-8"),
    ],
)
def test_plain_lists(write, above, row, encoding):
    pairs = load_pairs(write(above + "".join(row.format(*pair) for pair in PLAIN), encoding))
    assert (listed(pairs), pairs.people) == (PLAIN, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of two photos"),
        ("a.jpg,b.jpg,1\nc.jpg,d.jpg,maybe\n", "maybe"),
        ("a.jpg,b.jpg,maybe\nc.jpg,d.jpg,1\n", "maybe"),
        ("a.jpg,z.jpg,1\n", "z.jpg"),
        ("a.jpg,b.jpg,1\nc.jpg,d.jpg,1\n", "two of different"),
        ("a.jpg 1\nb.jpg 0\n", "same label"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ConfigError, match=message):
        load_pairs(write(text))


def test_cplfw_has_two_lines_a_pair(tmp_path):
    names = ["Al_Bo_1.jpg", "Al_Bo_2.jpg", "Cy_1.jpg", "Cy_2.jpg"]
    touch(tmp_path / "images", *names)
    lines = [f"{name} 1" for name in names] + [f"{names[i]} 0" for i in (0, 2, 1, 3)]
    (tmp_path / "pairs_CPLFW.txt").write_text("\n".join(lines))
    pairs = load_pairs(tmp_path)
    assert pairs.indexes.tolist() == [[0, 1], [2, 3], [0, 2], [1, 3]]
    assert pairs.same.tolist() == [True, True, False, False]
    assert pairs.people == ["Al_Bo", "Al_Bo", "Cy", "Cy"]


@pytest.mark.parametrize(("name", "per_fold"), [("lfw", 24), ("cfp", 20)])
def test_published_sets_keep_their_folds_and_people(data, name, per_fold):
    pairs = load_pairs(data / name)
    assert pairs.folds.tolist() == [fold for fold in range(10) for _ in range(per_fold)]
    assert [pairs.people[a] == pairs.people[b] for a, b in pairs.indexes] == pairs.same.tolist()
    assert pairs.same.mean() == 0.5
