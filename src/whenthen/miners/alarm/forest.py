"""A smoother aim for the search than the bare record of which rows were due.

A log has few events, and a search over thousands of bounds would fit their accidents. So a random
forest (Breiman, 2001) first estimates each row's chance of being due, and the rules are fitted
mostly to that, as born-again trees are (Breiman and Shang, 1996). A row's estimate comes only from
trees that saw nothing of its stretch of the log, so what does not recur elsewhere averages out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel, part
from whenthen.miners.alarm.sample import MISSING, Coded, Codes, Sample
from whenthen.tasks import Runner

TREES, DEPTH = 60, 8  # A small forest will do, as it only smooths the aim.
STRETCHES = 16  # A tree learns from half of them. Each should be far longer than an event.
LEAF_ROWS = 20  # Or a twentieth of the rows due, if that is fewer.
FOREST_SHARE = 0.6  # The rest of the aim is the record, which keeps a sharp bound sharp.
FAVOUR = 4  # How much more often a favoured feature is offered to a split.
LOW, HIGH, LEVEL, FIRST_OUT, LAST_OUT = range(5)  # A node: its rows in the bag and out of it.


class Training(NamedTuple):
    """What all trees share. `codes` is (features, rows); `hits` is a row's weight if it is due."""

    codes: Codes
    hits: Floats
    weights: Floats
    leaf_rows: int


def aim(
    sample: Sample,
    features: Sequence[Coded],
    random: np.random.Generator,
    runner: Runner,
) -> Floats:
    """For each row, from 0 to 1, how far it should count as due."""
    codes = np.stack([feature.codes for feature in features])
    leaf_rows = int(np.clip(sample.due.sum() // LEAF_ROWS, 2, LEAF_ROWS))
    training = Training(codes, sample.weights * sample.due, sample.weights, leaf_rows)
    stretch = sample.rows * STRETCHES // (sample.rows[-1] + 1)
    odds = [FAVOUR if feature.template.favoured else 1 for feature in features]
    offered = np.repeat(np.arange(len(features)), odds)
    draws = (2**DEPTH, math.ceil(math.sqrt(len(offered))))
    # Trees come in pairs that share the stretches out, so every row is left out equally often.
    halves = [(random.permutation(STRETCHES) % 2)[stretch] for _ in range(TREES // 2)]
    tasks = [(half == side, random.choice(offered, draws)) for half in halves for side in (0, 1)]
    chances = sum(runner.map(_tree, training, tasks)) / len(halves)
    return np.asarray(FOREST_SHARE * chances + (1 - FOREST_SHARE) * sample.due)


def _tree(training: Training, task: tuple[Flags, Integers]) -> Floats:
    """One tree's estimate for each row that it did not learn from, and 0 for the others."""
    bag, offers = task
    estimates, stack = np.zeros(len(bag)), np.zeros((DEPTH + 2, 5), dtype=np.int64)
    if bag.any():
        rows = np.flatnonzero(bag), np.flatnonzero(~bag)
        _grow(training, *rows, offers, stack, np.empty((MISSING + 1, 3)), estimates)
    return estimates


@kernel
def _grow(
    training: Training,
    bag: Integers,
    out: Integers,
    offers: Integers,
    stack: Integers,
    sums: Floats,
    estimates: Floats,
) -> None:
    """Split the rows of `bag` depth first, and give those of `out` their leaf's share of hits.

    Each split is the best among the features in the next row of `offers` (2 ** DEPTH, tries).
    Both lists of rows are reordered. `stack` (DEPTH + 2, 5), all zero, and `sums` are scratch.
    """
    stack[0, HIGH], stack[0, LAST_OUT] = len(bag), len(out)
    waiting, turn = 1, 0
    while waiting:
        node = stack[waiting - 1]
        rows, others = bag[node[LOW] : node[HIGH]], out[node[FIRST_OUT] : node[LAST_OUT]]
        hits = weight = 0.0
        for row in rows:
            hits += training.hits[row]
            weight += training.weights[row]
        feature, code = -1, 0
        if node[LEVEL] < DEPTH and 0 < hits < weight and len(rows) >= 2 * training.leaf_rows:
            feature, code = _best_split(training, rows, offers[turn], hits, weight, sums)
            turn += 1
        if feature < 0:
            for row in others:
                estimates[row] = hits / weight
            waiting -= 1
            continue
        node[LEVEL] += 1
        lower = stack[waiting]
        lower[LOW], lower[FIRST_OUT], lower[LEVEL] = node[LOW], node[FIRST_OUT], node[LEVEL]
        node[LOW] += _partition(rows, training.codes[feature], code)
        node[FIRST_OUT] += _partition(others, training.codes[feature], code)
        lower[HIGH], lower[LAST_OUT] = node[LOW], node[FIRST_OUT]
        waiting += 1


@part
def _best_split(
    training: Training, rows: Integers, offered: Integers, hits: float, weight: float, sums: Floats
) -> tuple[int, int]:
    """The feature, and the last code of the lower side, that leave the least Gini impurity."""
    best, best_feature, best_code = 0.0, -1, 0
    for feature in offered:
        codes = training.codes[feature]
        for code in range(MISSING + 1):
            sums[code, 0] = sums[code, 1] = sums[code, 2] = 0.0
        for row in rows:
            sums[codes[row], 0] += training.hits[row]
            sums[codes[row], 1] += training.weights[row]
            sums[codes[row], 2] += 1
        low_hits = low_weight = low_rows = 0.0
        for code in range(MISSING - 1):
            low_hits += sums[code, 0]
            low_weight += sums[code, 1]
            low_rows += sums[code, 2]
            if sums[code, 2] and min(low_rows, len(rows) - low_rows) >= training.leaf_rows:
                purity = low_hits**2 / low_weight + (hits - low_hits) ** 2 / (weight - low_weight)
                if purity > best:
                    best, best_feature, best_code = purity, feature, code
    return best_feature, best_code


@part
def _partition(rows: Integers, codes: Codes, last: int) -> int:
    """Move the rows whose code is at most `last` to the front, and count them."""
    front = 0
    for at in range(len(rows)):
        if codes[rows[at]] <= last:
            rows[front], rows[at] = rows[at], rows[front]
            front += 1
    return front
