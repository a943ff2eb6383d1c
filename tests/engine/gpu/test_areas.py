import mmap

import numpy as np
import pytest

from facesieve.engine.gpu import areas

SHAPE = (200, 200, 3)


@pytest.fixture
def shared():
    return {}


@pytest.fixture
def pool(shared):
    return areas.Areas(lambda n, size: shared.setdefault(n, mmap.mmap(-1, size)), shared.pop)


def test_an_area_is_lent_again_only_once_its_last_view_is_gone(pool, shared):
    corner = pool.lend(SHAPE)[:5][:, :5]
    corner[...] = 1
    for _ in range(9):
        pool.lend(SHAPE)[...] = 2
    assert (corner == 1).all()
    assert len(shared) == 2
    del corner
    assert {pool.number_of(each) for each in [pool.lend(SHAPE), pool.lend(SHAPE)]} == {0, 1}


def test_only_a_whole_lent_array_is_read_in_place(pool):
    pixels = pool.lend(SHAPE)
    assert pool.number_of(pixels) == pool.number_of(pixels[None]) == 0
    for other in (pixels[1:], pixels[::-1], pixels.transpose(1, 0, 2), np.copy(pixels)):
        assert pool.number_of(other) is None


def test_idle_memory_is_bounded(pool, shared, monkeypatch):
    monkeypatch.setattr(areas, "MOST_IDLE_BYTES", 1 << 19)
    held = [pool.lend(SHAPE) for _ in range(9)] + [pool.lend((999, 999, 3))]
    assert all(len(area) % 4096 == 0 for area in shared.values())
    held.clear()
    pool.lend(SHAPE)
    assert sum(map(len, shared.values())) == 1 << 19
