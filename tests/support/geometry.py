"""Plain references for box geometry."""

import numpy as np
from hypothesis import strategies as st

from facesieve.kernels.boxes import COLUMNS


def iou(a, b, of_smaller=False):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    areas = [(box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)]
    return shared / (min(areas) if of_smaller else sum(areas) - shared)


@st.composite
def detections(draw, most=25):
    """Rows with whole-number positions, so that float32 holds them exactly."""
    place, size = st.integers(-20, 60), st.integers(1, 40)
    specs = draw(st.lists(st.tuples(place, place, size, size, st.integers(0, 8)), max_size=most))
    rows = [[x, y, x + w, y + h, s / 8, *[x + 1, y + 2] * 5, 0] for x, y, w, h, s in specs]
    return np.array(rows, np.float32).reshape(-1, COLUMNS)
