"""Each counting kernel against the rate at which this machine can AND and count words.

A kernel's rate is the 64-bit words that its job stands for, over its time on one thread. One
that gives up a hopeless count early can therefore pass the bare rate.
"""

import numpy as np
from logs import coupled
from measuring import timed

import whenthen
from whenthen.counting import bits
from whenthen.counting.index import RangeIndex, RuleBatch
from whenthen.counting.lanes import aligned
from whenthen.counting.ranges import THEN, WHEN
from whenthen.miners.lagged import miner
from whenthen.options.papers import LaggedOptions
from whenthen.tasks import Runner


def _rate(words, job):
    return words / timed(job, repeats=9, budget=1.0)[0]


def bare_rate():
    """Words a second of a loop that does nothing else, on aligned bitsets in the first cache."""
    import numba

    from whenthen.counting.words import count_both

    @numba.njit
    def loop(sets, turns):
        total = 0
        for turn in range(turns):
            total += count_both(sets[0], sets[1 + (turn & 1)])
        return total

    sets = aligned((3, 1024), np.uint64)
    sets[:] = np.random.default_rng(0).integers(2**64, size=sets.shape, dtype=np.uint64)
    return _rate(1024 * 20_000, lambda: loop(sets, 20_000))


def rates(rows):
    """For each kernel on a simulated log of 20 columns: its name, what a word is, and its rate."""
    random, log = np.random.default_rng(0), coupled(rows, 20, digits=None)
    table, words = whenthen.read(log), bits.word_count(rows)
    options = LaggedOptions(min_support=0.02, min_udp=1, max_when=3, max_then=1)
    search, work = miner.plan(table, options, Runner())
    counted = miner.sweep(search, work, Runner()).counted
    walk = _rate(counted * words, lambda: miner.sweep(search, work, Runner()))
    yield "`walk` (lagged)", "of each pattern counted", walk

    states, pairing = search.states.bits, work[0].pairing
    shift = _rate(states.size, lambda: bits.gather(states, pairing.partners, pairing.lengths))
    yield "`gather` (a lag)", "of each bitset moved", shift

    vectors = list(log.drop("time").to_numpy().T.copy())
    index, rules = RangeIndex(vectors, Runner()), 2000
    bounds = np.sort(random.standard_normal((2, rules, 3)), axis=0)
    sides = np.tile([WHEN, WHEN, THEN], (rules, 1))
    batch = RuleBatch(random.integers(len(vectors), size=(rules, 3)), *bounds, sides)
    windows = np.tile([0, rows], (rules, 1, 1))
    # Three ranges are laid over each other, and five counts taken.
    tally = _rate(rules * 8 * words, lambda: index.tally(pairing, batch, windows))
    yield "`tally` (segments, check, explain)", "of each range and each count", tally
    building = _rate(
        sum(array.nbytes for array in index.arrays) / 8, lambda: RangeIndex(vectors, Runner())
    )
    yield "`index_vector` (the range index)", "that it writes", building
