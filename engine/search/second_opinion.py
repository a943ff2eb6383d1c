"""A second network's opinion of a box: MTCNN's O-Net, which comes with every install."""

import numpy as np

from facesieve.engine.backend import Network
from facesieve.engine.detectors.mtcnn import BATCHES, run_batches
from facesieve.engine.search.closer import Magnifier
from facesieve.kernels.boxes import SCORE, Detections
from facesieve.kernels.views import Values, from_views, views_of

_SIDE = 48
_CORNERS = np.array([0, 0, 1, 1], np.float32)


def second_opinion(
    network: Network, picture: Magnifier, rows: Detections
) -> tuple[Values, Detections]:
    """For each box at its turn, the logit that it is a face, and the box as O-Net would draw it."""
    views = views_of(rows, _SIDE, float(_SIDE), False)
    crops = np.zeros((len(rows) + BATCHES["onet"][0], _SIDE, _SIDE, 3), np.uint8)
    picture.draw(views, crops.reshape(-1, _SIDE, 3), _SIDE, _SIDE)
    head = run_batches(network, "onet", crops, len(rows))
    redrawn = rows.copy()
    redrawn[:, :SCORE] = (_CORNERS + head[:, 2:6]) * _SIDE
    return head[:, 1] - head[:, 0], from_views(redrawn, views)[:, :SCORE]
