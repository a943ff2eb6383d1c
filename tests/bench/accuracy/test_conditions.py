import numpy as np
import pytest
import simplejpeg

from facesieve.bench.accuracy.conditions import CONDITIONS, changed


@pytest.mark.parametrize("name", [name for name in CONDITIONS if name != "infrared"])
def test_a_box_follows_what_it_holds(name):
    pixels = np.full((240, 320, 3), 90, np.uint8)
    pixels[60:120, 200:260] = (255, 0, 0)
    content, (box,) = changed(name, pixels, np.array([[200, 60, 260, 120]], np.float32), 1)
    red, green, _ = simplejpeg.decode_jpeg(content)[::2, ::2].astype(np.int16).transpose(2, 0, 1)
    y, x = np.nonzero(red - green > (red - green).max() / 2)
    assert [2 * x.mean(), 2 * y.mean()] == pytest.approx((box[:2] + box[2:]) / 2, rel=0.01, abs=3)
