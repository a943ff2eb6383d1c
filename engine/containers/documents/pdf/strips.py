"""Pictures that a printer driver or scanner cut into strips or tiles, put together again."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.containers.documents.pdf.pictures import samples
from facesieve.engine.frame import Pixels
from facesieve.engine.media.limits import check_size

_SLACK = 1.5  # pixels, for places that were rounded
_STRETCH = 0.05
_OPEN_GROUPS = 8  # other pictures may be drawn between two strips
_LEAST_SIDE = 16

Box = tuple[float, float, float, float]  # left, top, right and bottom
Matrix = NDArray[np.float64]


class Joined:
    """Pieces of one scale that lie edge to edge. Places are in pixels of the first."""

    def __init__(self, image: Any, to_page: Matrix) -> None:
        self._from_page = np.linalg.inv(to_page)
        self._is_mirrored = to_page[1, 1] > 0  # stored from the bottom up
        width, height = image.get_px_size()
        self._bounds: Box = (0, 0, width, height)
        self.pieces: list[tuple[Any, Box]] = [(image, self._bounds)]

    def add(self, image: Any, to_page: Matrix) -> bool:
        """Whether the picture continues this one."""
        width, height = image.get_px_size()
        (across, shear_x, left), (shear_y, down, top), _ = (self._from_page @ to_page).tolist()
        if max(abs(shear_x) * height, abs(shear_y) * width) > _SLACK or any(
            scale <= 0 or abs(scale - 1) > _STRETCH + _SLACK / side
            for scale, side in ((across, width), (down, height))
        ):
            return False
        box = left, top, left + across * width, top + down * height
        if min(_overlap(box, self._bounds)) < -_SLACK:
            return False
        wide, high = _overlap(box, self.pieces[-1][1])
        if wide > 0.9 * across * width and high > 0.9 * down * height:
            return False  # a layer
        self.pieces.append((image, box))
        x1, y1, x2, y2 = zip(box, self._bounds, strict=True)
        self._bounds = min(x1), min(y1), max(x2), max(y2)
        return True

    def is_picture(self) -> bool:
        left, top, right, bottom = self._bounds
        covered = sum((x2 - x1) * (y2 - y1) for _, (x1, y1, x2, y2) in self.pieces)
        is_large = min(right - left, bottom - top) >= _LEAST_SIDE
        return len(self.pieces) > 1 and is_large and 4 * covered >= (right - left) * (bottom - top)

    def pixels(self) -> Pixels:
        _, _, width, height = self._place(self._bounds)
        check_size(width, height)
        canvas = np.full((height, width, 3), 255, np.uint8)
        for image, box in self.pieces:
            x1, y1, x2, y2 = self._place(box)
            if x2 > x1 and y2 > y1:
                piece = cv2.resize(samples(image), (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
                canvas[y1:y2, x1:x2] = np.atleast_3d(piece)
        return canvas[::-1] if self._is_mirrored else canvas

    def _place(self, box: Box) -> list[int]:
        return [round(edge - start) for edge, start in zip(box, self._bounds[:2] * 2, strict=True)]


def joined(images: Iterable[Any]) -> list[Joined]:
    """The pictures that `images`, in the order drawn, make together."""
    groups: list[Joined] = []
    for image in images:
        to_page = _to_page(image)
        if to_page is not None and not any(
            group.add(image, to_page) for group in groups[: -_OPEN_GROUPS - 1 : -1]
        ):
            groups.append(Joined(image, to_page))
    return [group for group in groups if group.is_picture()]


def _overlap(one: Box, other: Box) -> tuple[float, float]:
    """Across and down. Less than 0 is a gap."""
    x1, y1, x2, y2 = zip(one, other, strict=True)
    return min(x2) - max(x1), min(y2) - max(y1)


def _to_page(image: Any) -> Matrix | None:
    """From the picture's pixels to the page. None if it covers nothing."""
    width, height = image.get_px_size()
    if not width or not height:
        return None
    matrix, drawn = np.array([[1 / width, 0, 0], [0, -1 / height, 1], [0, 0, 1]]), image
    while drawn is not None:
        a, b, c, d, e, f = drawn.get_matrix().get()
        matrix, drawn = np.array([[a, c, e], [b, d, f], [0, 0, 1]]) @ matrix, drawn.container
    return matrix if np.isfinite(matrix).all() and abs(np.linalg.det(matrix)) > 1e-12 else None
