"""Optimisers over the unit cube. Each has a whole population scored in one call."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from whenthen.counting.jit import Floats
from whenthen.errors import WhenThenError, import_extra, unknown

Score = Callable[[Floats], Floats]

ATTRACTION = 2.0  # The paper's c1 and c2.
INERTIA = 0.7
TOP_SPEED = 0.5
DIFFERENTIAL_WEIGHT = 0.6
CROSSOVER = 0.8


def optimise(
    algorithm: Any, score: Score, dimension: int, population: int, evaluations: int, seed: int
) -> None:
    """Spend the evaluations on `score`, which keeps what it sees."""
    if algorithm not in ("pso", "de"):
        _niapy(algorithm, score, dimension, population, evaluations, seed)
        return
    random = np.random.default_rng(seed)
    best = random.random((min(population, evaluations), dimension))
    fitness = score(best)
    position, velocity = best.copy(), np.zeros_like(best)
    for spent in range(len(best), evaluations, len(best)):
        if algorithm == "pso":
            pull = ATTRACTION * random.random((2, *best.shape))
            velocity *= INERTIA
            velocity += pull[0] * (best - position) + pull[1] * (best[fitness.argmax()] - position)
            np.minimum(np.maximum(velocity, -TOP_SPEED, out=velocity), TOP_SPEED, out=velocity)
            position = _reflected(position + velocity)
        else:
            position = _reflected(_trials(best, random))
        tried = score(position[: evaluations - spent])
        better = np.flatnonzero(tried >= fitness[: len(tried)])
        best[better], fitness[better] = position[better], tried[better]


def _trials(members: Floats, random: np.random.Generator) -> Floats:
    """Differential evolution's rand/1/bin."""
    size, dimension = members.shape
    others = 1 + random.choice(size - 1, 3, replace=False)
    order = random.permutation(size)
    base, plus, minus = (members[order[(order.argsort() + by) % size]] for by in others)
    crossed = random.random(members.shape) < CROSSOVER
    crossed[np.arange(size), random.integers(dimension, size=size)] = True
    return np.where(crossed, base + DIFFERENTIAL_WEIGHT * (plus - minus), members)


def _reflected(position: Floats) -> Floats:
    return np.asarray(1 - np.abs(1 - np.abs(position)))


def _niapy(
    algorithm: Any, score: Score, dimension: int, population: int, evaluations: int, seed: int
) -> None:
    factory = import_extra("niapy.util.factory", "niapy")
    problems, tasks = import_extra("niapy.problems", "niapy"), import_extra("niapy.task", "niapy")

    class Problem(problems.Problem):  # type: ignore[name-defined,misc]
        def _evaluate(self, genes: Floats) -> float:
            return -float(score(np.nan_to_num(genes[None].astype(np.float64)).clip(0, 1))[0])

    if isinstance(algorithm, str):
        try:
            algorithm = factory.get_algorithm(algorithm, population_size=population)
        except KeyError:
            names = import_extra("niapy.algorithms.basic", "niapy").__all__
            raise unknown("algorithm", algorithm, ["pso", "de", *names]) from None
    if not hasattr(algorithm, "run_iteration"):
        raise WhenThenError("--algorithm must be pso, de, or a NiaPy algorithm or its name.")
    algorithm = copy.deepcopy(algorithm)
    algorithm.rng = np.random.default_rng(seed)
    algorithm.run(tasks.Task(problem=Problem(dimension, 0, 1), max_evals=evaluations))
    # Off the main thread, NiaPy keeps an error to itself.
    if algorithm.bad_run():
        raise algorithm.exception
