import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from facesieve.engine.containers.carving.thumbnails import differing
from support.carving import with_thumbnail
from support.media_files import encode


def differs(picture, thumbnail):
    header = with_thumbnail(b"\xff\xd8", encode(np.asarray(thumbnail), "JPEG", quality=60))
    return bool(differing(header, np.asarray(picture)))


@pytest.fixture
def photo(portrait):
    return Image.fromarray(portrait).crop((0, 0, 512, 288))


def test_a_small_copy_in_any_shape_is_the_same(photo):
    small = photo.resize((160, 90))
    assert not differs(photo, small)
    assert not differs(photo, photo.resize((160, 120)))
    assert not differs(photo, ImageOps.pad(photo, (160, 120)))
    assert not differs(photo.rotate(90, expand=True), ImageOps.pad(photo, (160, 120)))


def test_an_edit_is_told(photo):
    small, face = photo.resize((160, 90)), (175, 65, 275, 175)
    assert differs(photo.crop((60, 0, 512, 254)), small)
    for cover in ("grey", photo.crop(face).filter(ImageFilter.GaussianBlur(10))):
        (edited := photo.copy()).paste(cover, face)
        assert differs(edited, small)
