"""Bitsets of rows, and the pairing of rows with their partners."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers, Words
from whenthen.counting.jit import kernel
from whenthen.counting.lanes import BLOCK_WORDS, read_only, within
from whenthen.counting.words import copy_rows
from whenthen.table.axis import TimeAxis


def word_count(rows: int) -> int:
    """How many words hold that many rows."""
    return (rows + 63) >> 6


def pack(mask: Flags) -> Words:
    """Bitsets from Booleans, along the last axis."""
    packed = np.packbits(mask, axis=-1, bitorder="little")
    bits = np.zeros((*mask.shape[:-1], word_count(mask.shape[-1])), dtype=np.uint64)
    bits.view(np.uint8)[..., : packed.shape[-1]] = packed
    return bits


def pack_ranges(values: Floats, lows: Floats, highs: Floats) -> Words:
    """For each closed range, the bitset of the values in it."""
    whole = len(values) >> 6
    bits = np.empty((len(lows), word_count(len(values))), dtype=np.uint64)
    _pack_ranges(read_only(values[: whole << 6]).reshape(whole, 64), lows, highs, bits)
    rest = values[whole << 6 :]
    bits[:, whole:] = pack((lows[:, None] <= rest) & (rest <= highs[:, None]))
    return bits


@kernel
def _pack_ranges(values: Floats, lows: Floats, highs: Floats, bits: Words) -> None:
    """Fill the first words of `bits` (ranges, words) from `values` (those words, 64)."""
    for first in range(0, len(values), BLOCK_WORDS):
        for at in range(len(lows)):
            for word in range(first, min(first + BLOCK_WORDS, len(values))):
                bits[at, word] = within(values[word], lows[at], highs[at])


def count(bits: Words) -> Integers:
    """The set bits along the last axis."""
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))


@kernel
def _move(source: Words, starts: Integers, to: Integers, lengths: Integers, target: Words) -> None:
    """Copy runs of rows from each bitset of `source` (sets, words) into zeroed `target`."""
    for bitset in range(len(source)):
        for run in range(len(starts)):
            copy_rows(source[bitset], starts[run], target[bitset], to[run], lengths[run])


def gather(bits: Words, starts: Integers, lengths: Integers) -> Words:
    """Runs of rows from each bitset of (sets, words), laid end to end."""
    ends = np.cumsum(lengths)
    gathered = np.zeros((len(bits), word_count(int(lengths.sum()))), dtype=np.uint64)
    _move(np.ascontiguousarray(bits), starts, ends - lengths, lengths, gathered)
    return gathered


class Pairing(NamedTuple):
    """The rows that have a partner at one lag, as runs in which both advance together.

    `paired` marks those rows, and `follows` the rows that come one step after the row before.
    """

    rows: Integers
    partners: Integers
    lengths: Integers
    paired: Words
    follows: Words

    @classmethod
    def of(cls, axis: TimeAxis, lag: int) -> "Pairing":
        """The pairing on an axis."""
        size = len(axis)
        follows = pack(np.ones(size, dtype=bool) if axis.regular else axis.follows)
        if axis.regular or lag == 0:
            runs = [[0], [lag], [size - lag]] if lag < size else [[], [], []]
            rows, partners, lengths = (np.array(run, dtype=np.int64) for run in runs)
            paired = np.zeros(size, dtype=bool)
            paired[: max(0, size - lag)] = True
            return cls(rows, partners, lengths, pack(paired), follows)
        partner = axis.partners(lag)
        paired = partner >= 0
        joined = paired[:-1] & (np.diff(partner) == 1)
        rows = np.flatnonzero(paired & ~np.append(False, joined))
        lengths = np.flatnonzero(paired & ~np.append(joined, False)) + 1 - rows
        return cls(rows, partner[rows], lengths, pack(paired), follows)

    @property
    def pairs(self) -> int:
        """How many rows have a partner."""
        return int(self.lengths.sum())

    @property
    def sharing(self) -> int:
        """The most rows that have one and the same partner; above 1 only where rows bunch."""
        again = self.partners[1:][self.partners[1:] < (self.partners + self.lengths)[:-1]]
        return 1 + int(np.unique(again, return_counts=True)[1].max(initial=0))

    def row_of(self, pairs: Integers) -> Integers:
        """The rows of some pairs, numbered from 0; -1 stays -1."""
        firsts = np.cumsum(self.lengths) - self.lengths
        run = np.searchsorted(firsts, pairs, side="right") - 1
        return np.where(pairs >= 0, self.rows[run] + pairs - firsts[run], -1)
