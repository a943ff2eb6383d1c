"""How well a face can be recognised: its size, and how far it is turned. This module is light."""

import math
from typing import Any

from facesieve.engine.record import Face
from facesieve.export.card import Decision

DOUBTS = (None, "too small", "too turned", "too small and too turned")
# The distance between the eyes over the nose's height above them. Fitted to FSA-Net's yaw.
EYES_OVER_NOSE = 2.0


def face_size(face: Face) -> float:
    """The side of a square with the box's area."""
    x1, y1, x2, y2 = face.box
    return math.sqrt((x2 - x1) * (y2 - y1))


def landmark_yaw(face: Face) -> float:
    """As a head turns, its eyes draw together and its nose leaves the line from eyes to mouth."""
    left, right, nose, *corners = (complex(x, y) for x, y in face.landmarks)
    eyes, mouth = (left + right) / 2, sum(corners) / 2
    aside = ((nose - eyes) * (mouth - eyes).conjugate()).imag
    apart = abs(right - left) * abs(mouth - eyes)
    return math.degrees(math.atan2(EYES_OVER_NOSE * aside, apart))


def doubt_number(size: Any, yaw: Any, decision: Decision | None) -> Any:
    """An index into `DOUBTS`, for one face's size and yaw or for arrays of them."""
    if decision is None:
        return 0
    return (size < decision.smallest_face) + 2 * (abs(yaw) > decision.largest_yaw)


def doubt_of(face: Face, decision: Decision | None) -> str | None:
    """Why the embedder's threshold does not hold for this face, if it does not."""
    return DOUBTS[int(doubt_number(face_size(face), landmark_yaw(face), decision))]


def clarity(face: Face) -> float:
    """Orders views of one face: the larger, the surer and the more frontal, the better."""
    frontal = math.cos(math.radians(landmark_yaw(face))) if face.landmarks else 1.0
    return face_size(face) * face.score * frontal
