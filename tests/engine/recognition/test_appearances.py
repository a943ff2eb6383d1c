import pytest

from facesieve.engine.recognition.appearances import appearances, clock
from facesieve.engine.record import Face, Record


def seen(time_s, x=0, side=50, **fields):
    return Face((x, 0, x + side, side), 0.9, [], round(time_s * 25), time_s, **fields)


def joined(*faces, fps=1.0):
    return [each.faces for each in appearances(Record("a", "ok", faces=list(faces)), fps)]


def test_an_appearance_has_its_times_and_its_clearest_face():
    faces = [seen(3), seen(4, side=60), seen(5)]
    (only,) = appearances(Record("a", "ok", faces=faces))
    assert (only.faces, only.best, only.start_s, only.end_s) == ((0, 1, 2), 1, 3, 5)


def test_neighbours_keep_their_own_boxes():
    assert joined(seen(0, 0), seen(0, 60), seen(1, 70), seen(1, 10)) == [(0, 3), (1, 2)]


def test_one_sample_may_be_missed_but_not_two():
    assert joined(seen(0), seen(2), seen(5)) == [(0, 1), (2,)]
    assert joined(seen(0), seen(20), seen(50), fps=0.1) == [(0, 1), (2,)]


@pytest.mark.parametrize(
    "other",
    [seen(1, x=200), seen(1, side=20), seen(1, track=1), seen(1, embedding=[0.0, 1.0])],
    ids=["far", "smaller", "another track", "a stranger"],
)
def test_what_is_not_joined(other):
    assert joined(seen(0, embedding=[1.0, 0.0]), other) == [(0,), (1,)]


def test_pages_are_not_joined():
    pages = [Face((0, 0, 50, 50), 0.9, [], frame) for frame in (0, 0, 1)]
    assert joined(*pages) == [(0,), (1,), (2,)]
    assert joined() == []


def test_clock():
    assert [clock(s) for s in (0, 59.9, 3725, 360000)] == [
        "00:00:00",
        "00:00:59",
        "01:02:05",
        "100:00:00",
    ]
