"""The pieces from which kernels are made.

A bitset is a uint64 vector: row r is bit r % 64 of word r // 64, and spare bits are zero.
"""

import numpy as np

from whenthen.arrays import Floats, Integers, Words
from whenthen.counting.jit import part

ZERO, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
_M1, _M2, _M4, _BYTES = (np.uint64(0x0101010101010101 * n) for n in (0x55, 0x33, 0x0F, 0x01))
_TWO, _FOUR, _TOP_BYTE, TOP_BIT = (np.uint64(n) for n in (2, 4, 56, 63))


@part
def popcount(word: np.uint64) -> int:
    """The set bits of a word. This compiles to one instruction."""
    word = word - ((word >> ONE) & _M1)
    word = (word & _M2) + ((word >> _TWO) & _M2)
    word = (word + (word >> _FOUR)) & _M4
    return np.int64((word * _BYTES) >> _TOP_BYTE)  # type: ignore[return-value]


@part
def lowest(word: np.uint64) -> int:
    """The place of a word's lowest set bit."""
    return popcount(~word & (word - ONE))


@part
def count_both(left: Words, right: Words) -> int:
    """The bits set in both of two equally long bitsets."""
    total = 0
    for word in range(len(left)):
        total += popcount(left[word] & right[word])
    return total


@part
def count_rows(left: Words, right: Words, first: int, last: int) -> int:
    """The rows in [first, last) set in both bitsets."""
    if first >= last:
        return 0
    low, high = first >> 6, (last - 1) >> 6
    before = left[low] & right[low] & ~(ALL << np.uint64(first & 63))
    after = left[high] & right[high] & ~(ALL >> np.uint64(63 - ((last - 1) & 63)))
    outside = popcount(before) + popcount(after)
    return count_both(left[low : high + 1], right[low : high + 1]) - outside


@part
def copy_rows(source: Words, start: int, target: Words, to: int, length: int) -> None:
    """OR `length` bits from `start` of the source into the target from `to`."""
    while length > 0:
        offset, shift = to & 63, start & 63
        if offset == 0 and length >= 128:
            words = (length >> 6) - 1
            near, far, into = source[start >> 6 :], source[(start >> 6) + 1 :], target[to >> 6 :]
            down, up = np.uint64(shift), np.uint64(63 - shift)
            for word in range(words):
                into[word] |= (near[word] >> down) | ((far[word] << up) << ONE)
            taken = words << 6
        else:
            taken = min(length, 64 - max(offset, shift))
            bits = (source[start >> 6] >> np.uint64(shift)) & (ALL >> np.uint64(64 - taken))
            target[to >> 6] |= bits << np.uint64(offset)
        start, to, length = start + taken, to + taken, length - taken


@part
def fill(bits: Words, word: np.uint64) -> None:
    """Set every word."""
    for at in range(len(bits)):
        bits[at] = word


@part
def keep(bits: Words, mask: Words) -> None:
    """Clear the bits that the mask lacks."""
    for at in range(len(bits)):
        bits[at] &= mask[at]


@part
def last_not_above(ascending: Floats | Integers, value: float) -> int:
    """The last position that holds at most `value`; 0 if there is none."""
    # Unsigned positions spare the check for a negative index.
    at, size = ZERO, np.uint64(len(ascending))
    while size > ONE:
        half = size >> ONE
        at += half if ascending[at + half] <= value else ZERO
        size -= half
    return np.int64(at)  # type: ignore[return-value]
