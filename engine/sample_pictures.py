"""Pictures that every installation has, for checking a runtime."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from facesieve.engine.frame import Pixels
from facesieve.engine.medium import read_picture
from facesieve.engine.resize import resized

PORTRAIT_FACE = (170, 105, 360, 335)


@cache
def portrait() -> Pixels:
    """Matplotlib's sample photograph of Grace Hopper, 512 x 600."""
    spec = find_spec("matplotlib")  # finds the package without running it
    assert spec is not None
    samples = Path(str(spec.origin)).parent / "mpl-data" / "sample_data"
    return read_picture(samples / "grace_hopper.jpg").pixels


def known_pictures() -> dict[str, Pixels]:
    photo = portrait()
    return {
        "portrait": photo,
        "mirrored": photo[:, ::-1],
        "dim": photo // 3,
        "small": resized(photo, 128, 150),
        "sideways": np.rot90(photo),
        "close-up": resized(photo[60:370, 130:390], 520, 620),
        "strip": np.tile(resized(photo, 256, 300), (1, 5, 1)),
        "crowd": np.tile(resized(photo[40:380, 100:420], 64, 64), (10, 10, 1)),
        "no face": photo[400:],
    }
