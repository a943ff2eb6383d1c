import mmap

import numpy as np
import pytest

from facesieve.engine.backends.tensorrt import areas

SHAPE = (200, 200, 3)


@pytest.fixture
def shared():
    return {}


@pytest.fixture
def pool(shared):
    return areas.Areas(lambda n, size: shared.setdefault(n, mmap.mmap(-1, size)), shared.pop)


def test_a_slot_is_lent_again_only_once_its_last_view_is_gone(pool, shared):
    corner = pool.lend(SHAPE)[:5][:, :5]
    corner[...] = 1
    for _ in range(99):
        pool.lend(SHAPE)[...] = 2
    assert (corner == 1).all()
    del corner
    held = [pool.lend(SHAPE) for _ in range(areas.MOST_SLOTS)]
    assert len(set(map(pool.place_of, held))) == len(held)
    assert len(shared) == 1


def test_only_a_whole_lent_array_is_read_in_place(pool, shared):
    pixels = pool.lend(SHAPE)
    pixels[0, 0] = 7, 8, 9
    number, offset = pool.place_of(pixels[None])
    assert shared[number][offset : offset + 3] == bytes([7, 8, 9])
    for other in (pixels[1:], pixels[::-1], pixels.transpose(1, 0, 2), np.copy(pixels)):
        assert pool.place_of(other) is None


def test_giants_and_sizes_that_went_out_of_use_are_let_go(pool, shared, monkeypatch):
    monkeypatch.setattr(areas, "LARGEST_KEPT", 1 << 21)
    kept, *held = [pool.lend(SHAPE) for _ in range(50)] + [pool.lend((999, 999, 3))]
    assert [len(area) % 4096 for area in shared.values()] == [0] * 5
    held.clear()
    pool.lend(SHAPE)
    assert list(shared) == [0, 1, 2, 3]
    pool.lend((9, 9, 3))
    assert list(shared) == [pool.place_of(kept)[0], 5]
