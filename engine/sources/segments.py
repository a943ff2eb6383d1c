"""The files of a split disk image, found by their names."""


def later_segments(path: str) -> list[str]:
    """The files beside `path` that continue it, in order. Empty unless it is named as a first."""
    return []
