"""Telling, at the speed of a scan, that a run of CSV text is a plain grid.

Polars pads short rows and, when it reads only some columns, overlooks long rows and can lose those between two stray
quotes. So it is given only text that has passed here. The bit masks follow Langdale and Lemire (2019).
"""

import numpy as np
from numpy.typing import NDArray

from causalcli.expressions.values import Integers

_QUOTE, _RETURN, _NEWLINE = b'"\r\n'
SPACES = " \t\r\n\xa0\u3000"  # all that a blank cell holds
_RUN_BYTES = 1 << 18  # compared at a time, so that the marks stay in the cache
_ONE = np.uint64(1)

Bits = NDArray[np.uint64]  # one bit for each byte of the text


def is_grid(chunk: bytes, separator: str, width: int) -> bool:
    """Whether every record has `width` cells, not all blank, with quotes only around whole cells."""
    text = np.frombuffer(chunk, np.uint8)
    ends = np.concatenate([np.flatnonzero(text[run] == _NEWLINE) + run.start for run in _runs(text)])
    separators = _marked(text, ord(separator))
    if b'"' in chunk:
        quotes = _marked(text, _QUOTE)
        inside = _from_odd_to_even(quotes)
        borders = separators | quotes | _marked(text, _NEWLINE)
        opened_late = quotes & inside & ~_moved_on(borders)
        closed_early = _moved_on(quotes & ~inside) & ~(borders | _marked(text, _RETURN))
        if inside[-1] >> np.uint64(63) or opened_late.any() or closed_early.any():
            return False
        separators &= ~inside
        ends = ends[(inside[ends >> 6] >> (ends & 63).astype(np.uint64)) & _ONE == 0]
    if (np.diff(_set_before(separators, ends), prepend=0) != width - 1).any():
        return False
    return not _has_blank_record(chunk, ends, separator)


def _runs(text: NDArray[np.uint8]) -> list[slice]:
    return [slice(start, start + _RUN_BYTES) for start in range(0, max(len(text), 1), _RUN_BYTES)]


def _marked(text: NDArray[np.uint8], byte: int) -> Bits:
    packed = [np.packbits(text[run] == byte, bitorder="little") for run in _runs(text)]
    return np.concatenate([*packed, np.zeros(8 - len(packed[-1]) % 8, np.uint8)]).view("<u8")


def _moved_on(bits: Bits) -> Bits:
    """Each bit, at the next byte."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def _from_odd_to_even(bits: Bits) -> Bits:
    """Set from each odd-numbered bit up to the next: a running exclusive or."""
    running = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        running ^= running << np.uint64(shift)
    running[1:] ^= -np.bitwise_xor.accumulate(running[:-1] >> np.uint64(63))
    return running


def _set_before(bits: Bits, positions: Integers) -> Integers:
    counts = np.cumsum(np.bitwise_count(bits), dtype=np.int64)
    words = positions >> 6
    before: Integers = counts[words] - np.bitwise_count(bits[words] >> (positions & 63).astype(np.uint64))
    return before


def _has_blank_record(chunk: bytes, ends: Integers, separator: str) -> bool:
    padding = f'{SPACES}"{separator}'.encode()
    text, is_padding = np.frombuffer(chunk, np.uint8), np.zeros(256, dtype=bool)
    is_padding[list(padding)] = True
    starts, ends = ends[:-1] + 1, ends[1:]
    for offset in range(4):  # a few bytes rule out nearly every record
        suspects = np.flatnonzero(is_padding[text[np.minimum(starts + offset, ends)]])
        starts, ends = starts[suspects], ends[suspects]
    return any(not chunk[start:end].strip(padding) for start, end in zip(starts.tolist(), ends.tolist(), strict=True))
