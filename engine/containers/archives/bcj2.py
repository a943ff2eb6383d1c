"""Undoes BCJ2, the filter that 7-Zip puts on programs. py7zr and liblzma lack it.

The targets of calls and of jumps were moved to a stream each. At every opcode that may have one,
a range-coded bit says whether it was.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.streams import read_some

_BRANCH = re.compile(rb"[\xe8\xe9]|(?<=\x0f)[\x80-\x8f]")
_CALL, _JUMP = 0xE8, 0xE9
_BITS, _SPEED, _TOP = 11, 5, 1 << 24


def decode(
    main: BinaryIO, calls: BinaryIO, jumps: BinaryIO, coded: BinaryIO, size: int
) -> Iterator[bytes]:
    bits, done, last = _Bits(coded), 0, b"\0"
    while piece := read_some(main, 1 << 20):
        out, at = bytearray(last), 0  # its first byte was given already
        while at < len(piece):
            if out[-1] == 0x0F and piece[at] & 0xF0 == 0x80:
                end = at + 1
            else:  # what precedes `at` in this piece need not precede it in the output
                found = _BRANCH.search(piece, at + (piece[at] & 0xF0 == 0x80))
                end = found.end() if found else 0
            out += piece[at : end or None]
            if not (at := end) or done + len(out) > size:
                break
            code = out[-1]
            if bits.next(out[-2] if code == _CALL else 256 + (code != _JUMP)):
                target = int.from_bytes(_exactly(calls if code == _CALL else jumps, 4), "big")
                out += ((target - done - len(out) - 3) % 2**32).to_bytes(4, "little")
        done, last = done + len(out) - 1, bytes(out[-1:])
        yield bytes(out[1:])


class _Bits:
    """LZMA's range decoder, with a probability for each context."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._chances = stream, [1 << _BITS - 1] * 258
        self._range, self._code = 2**32 - 1, int.from_bytes(_exactly(stream, 5), "big")

    def next(self, context: int) -> bool:
        if self._range < _TOP:
            self._range <<= 8
            self._code = (self._code << 8 | _exactly(self._stream, 1)[0]) % 2**32
        chance = self._chances[context]
        bound = (self._range >> _BITS) * chance
        if self._code < bound:
            self._range, self._chances[context] = bound, chance + ((1 << _BITS) - chance >> _SPEED)
            return False
        self._range, self._code = self._range - bound, self._code - bound
        self._chances[context] = chance - (chance >> _SPEED)
        return True


def _exactly(stream: BinaryIO, count: int) -> bytes:
    if len(piece := stream.read(count)) < count:
        raise EvidenceError("the 7z archive's BCJ2 streams are damaged")
    return piece
