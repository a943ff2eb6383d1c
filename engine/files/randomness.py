"""Whether bytes are as even as encrypted ones."""

from collections import Counter

LEAST_BYTES = 256 << 10  # VeraCrypt's smallest volume is a little larger
_HEADER, _GLANCE = 4096, 1024  # an encrypted file may begin with a plain header
_MOST_CHI_SQUARE = 400  # of 255 degrees of freedom: random bytes pass all but once in 60 million


def looks_encrypted(head: bytes, size: int) -> bool:
    """Given a file's first 64 KiB or so. The best compressors' output looks the same."""
    if size < LEAST_BYTES or len(set(head[_HEADER : _HEADER + _GLANCE])) < 230:
        return False
    sample = head[_HEADER:]
    expected, counts = len(sample) / 256, Counter(sample)
    return sum((counts[byte] - expected) ** 2 for byte in range(256)) < _MOST_CHI_SQUARE * expected
