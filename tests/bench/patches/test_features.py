import numpy as np
import pytest

pytest.importorskip("skimage", reason="needs the studies extra")

from skimage.feature import multiblock_lbp
from skimage.transform import integral_image

from facesieve.bench.patches.features import FEATURES, block_patterns, lomo, npd

PATCHES = np.random.default_rng(0).integers(1, 128, (5, 24, 24, 3), np.uint8)


@pytest.mark.parametrize("block", [2, 4])
def test_block_patterns_are_scikit_images(block):
    grey = PATCHES[..., 0]
    codes, total = block_patterns(grey, block)[2], integral_image(grey[2].astype(int))
    places = np.ndindex(codes.shape)
    assert codes.ravel().tolist() == [multiblock_lbp(total, *at, block, block) for at in places]


@pytest.mark.parametrize("name", FEATURES)
def test_a_patch_does_not_depend_on_its_neighbours(name):
    together = FEATURES[name](PATCHES)
    np.testing.assert_array_equal(together[2], FEATURES[name](PATCHES[2:3])[0])
    assert (together[2] != together[3]).any()


def test_npd_ignores_brightness():
    grey = PATCHES[..., :1].repeat(3, axis=3)
    np.testing.assert_allclose(npd(grey), npd(2 * grey), atol=1e-6)


def test_lomo_ignores_where_along_a_row_a_thing_is():
    patches = np.full((3, 24, 24, 3), 40, np.uint8)
    for patch, (top, left) in zip(patches, [(8, 4), (8, 12), (16, 4)], strict=True):
        patch[top : top + 4, left : left + 4] = (250, 20, 20)
    here, aside, below = lomo(patches)
    np.testing.assert_array_equal(here, aside)
    assert (here != below).any()
