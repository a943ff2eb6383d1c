"""Reading a scan's coefficients in four lanes at once.

Each step waits for the one before, so one reader leaves most of a core idle. A scan does not say
where its blocks begin, but a reader that starts anywhere soon falls into step. So each lane's start
is guessed that way, and is proved when the lane before ends exactly there.
"""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import inlined, kernel
from facesieve.kernels.jpeg import states
from facesieve.kernels.jpeg.huffman import MOST_BITS, TABLE_SIZE
from facesieve.kernels.jpeg.memory import address
from facesieve.kernels.jpeg.states import MOST_BLOCK_BYTES, is_between_mcus, step
from facesieve.kernels.jpeg.unstuff import GAP

LANES = 4
PADDING = 16  # bytes past the last gap that a step may load
_ROUND = 256  # the most steps between two checks of the bounds
SPARE = (
    _ROUND + 2
) * MOST_BLOCK_BYTES  # so this many bytes past a lane's last block may be written
_RUN_UP = 4096  # bytes, for falling into step
# A lane's row: its reader; the bit at which it stops; its restart interval, with the output's
# address when it entered that; and how many bytes of its output have been cleared.
_BIT, _STATE, _OUTPUT, _STOP, _INTERVAL, _ENTERED, _CLEARED = range(7)


@kernel
def read(
    bits: NDArray[np.uint8],
    ends: NDArray[np.int64],
    tables: NDArray[np.uint32],
    blocks: NDArray[np.int64],
    outputs: NDArray[np.uint8],
    by_lane: NDArray[np.int64],
    by_interval: NDArray[np.int64],
) -> bool:
    """Fill a row of `outputs` for each lane, and count the bytes. False if anything is amiss.

    `bits` and `ends` are from `unstuff`. `tables` are from `huffman`, after one of zeros.
    """
    if not _fits(bits, ends, tables, blocks, outputs, by_lane, by_interval):
        return False
    rows, origin = states.build(tables, blocks), 8 * address(bits)
    lanes = np.zeros((len(outputs), _CLEARED + 1), np.int64)
    for index, lane in enumerate(lanes):
        near = ends[-1] * index // len(lanes)
        lane[_BIT], lane[_INTERVAL] = _start(origin, ends, near, rows, address(outputs))
        lane[_STATE] = address(rows)
        lane[_OUTPUT] = lane[_ENTERED] = address(outputs[index])
        lanes[index - 1, _STOP] = lane[_BIT]
    lanes[-1, _STOP] = origin + 8 * (ends[-1] + GAP)
    by_interval[:] = 0

    busy = np.empty(LANES, np.int64)
    while True:
        count, steps = 0, _ROUND
        for index, lane in enumerate(lanes):
            by_lane[index] = used = lane[_OUTPUT] - address(outputs[index])
            if lane[_BIT] > lane[_STOP] or used > outputs.shape[1] - SPARE:
                return False
            if lane[_BIT] < lane[_STOP]:
                outputs[index, lane[_CLEARED] : used + SPARE] = 0
                lane[_CLEARED], busy[count], count = used + SPARE, index, count + 1
                steps = min(steps, 1 + (lane[_STOP] - lane[_BIT] - 1) // MOST_BITS)
        if not count:
            break
        busy[count:] = busy[0]  # a spare reader repeats another's work, which costs no time
        if _run(lanes, busy, steps):
            continue
        for index in busy[:count]:
            if not _restart(lanes[index], origin, ends, rows, by_interval):
                return False
    for lane in lanes[:-1]:
        if not is_between_mcus(lane[_STATE], rows) or lane[_INTERVAL] >= len(ends):
            return False
        by_interval[lane[_INTERVAL]] += lane[_OUTPUT] - lane[_ENTERED]
    return bool(lanes[-1, _INTERVAL] == len(ends))


@kernel
def _run(lanes: NDArray[np.int64], busy: NDArray[np.int64], steps: int) -> bool:
    """False if a reader has met something that is no code."""
    a, b = _reader(lanes[busy[0]]), _reader(lanes[busy[1]])
    c, d = _reader(lanes[busy[2]]), _reader(lanes[busy[3]])
    while steps > 0:
        a, steps = step(a, steps)
        b, steps = step(b, steps)
        c, steps = step(c, steps)
        d, steps = step(d, steps)
        steps -= 1
    for index, reader in enumerate((a, b, c, d)):
        lanes[busy[index], _BIT], lanes[busy[index], _STATE], lanes[busy[index], _OUTPUT] = reader
    return steps == 0


@inlined
def _reader(lane: NDArray[np.int64]) -> states.Reader:
    return lane[_BIT], lane[_STATE], lane[_OUTPUT]


@kernel
def _restart(
    lane: NDArray[np.int64],
    origin: int,
    ends: NDArray[np.int64],
    rows: NDArray[np.int64],
    by_interval: NDArray[np.int64],
) -> bool:
    """Take a lane over the gap, if it is stuck there. False if it is stuck anywhere else."""
    if lane[_BIT] >= lane[_STOP] or step(_reader(lane), 1)[1]:
        return True
    interval = lane[_INTERVAL]
    if interval >= len(ends) or not is_between_mcus(lane[_STATE], rows):
        return False
    unused = origin + 8 * ends[interval] - lane[_BIT]
    by_interval[interval] += lane[_OUTPUT] - lane[_ENTERED]
    lane[_BIT] = origin + 8 * (ends[interval] + GAP)
    lane[_INTERVAL], lane[_ENTERED] = interval + 1, lane[_OUTPUT]
    return bool(0 <= unused < 8)


@kernel
def _start(
    origin: int, ends: NDArray[np.int64], near: int, rows: NDArray[np.int64], scratch: int
) -> tuple[int, int]:
    """The bit at which an MCU seems to begin, from the byte `near` on, and its restart interval."""
    interval = 0
    while interval < len(ends) - 1 and ends[interval] <= near:
        interval += 1
    first = max(near - _RUN_UP, ends[interval - 1] + GAP if interval else 0)
    bit, state = origin + 8 * first, address(rows)
    while bit < origin + 8 * ends[interval]:
        if bit >= origin + 8 * near and is_between_mcus(state, rows):
            break
        (bit, state, _), is_code = step((bit, state, scratch), 1)
        if not is_code:
            bit, state = bit + 1, address(rows)
    return min(bit, origin + 8 * ends[interval]), interval


@kernel
def _fits(
    bits: NDArray[np.uint8],
    ends: NDArray[np.int64],
    tables: NDArray[np.uint32],
    blocks: NDArray[np.int64],
    outputs: NDArray[np.uint8],
    by_lane: NDArray[np.int64],
    by_interval: NDArray[np.int64],
) -> bool:
    """Whether `read` stays within its arrays, whatever the bits are."""
    if not (0 < len(outputs) == len(by_lane) <= LANES and 0 < len(ends) == len(by_interval)):
        return False
    if tables.shape[1] != TABLE_SIZE or not len(blocks) or blocks.shape[1] != states.COLUMNS:
        return False
    for block in blocks:
        if block[states.SIDE] not in (1, 2, 4):
            return False
        for kind in (states.DC, states.AC, states.JOINED):
            if not 0 < block[kind] < len(tables):
                return False
    for end in ends:
        if not 0 <= end <= len(bits) - GAP - PADDING:
            return False
    return outputs.shape[1] >= SPARE and not tables[0].any()
