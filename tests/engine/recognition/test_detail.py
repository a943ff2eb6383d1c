import numpy as np
import pytest

from facesieve.engine.recognition.detail import finer, repeatable_frames
from support.media_files import encode, video

PAGES = [np.full((256, 256, 3), grey, np.uint8) for grey in (50, 120, 200)]


@pytest.mark.parametrize("format", ["tiff", "mp4"])
def test_any_frame_can_be_had_again_in_more_detail(format):
    content = video(PAGES) if format == "mp4" else encode(PAGES[0], "TIFF", more=PAGES[1:])
    frames = list(repeatable_frames(format, content, lambda width, height: 0.25, 1))
    assert finer(frames[0], 0.25) is frames[0]
    for number in (1, 2, 0):
        assert frames[number].pixels.shape == (64, 64, 3)
        np.testing.assert_allclose(finer(frames[number], 1).pixels, PAGES[number], atol=3)
