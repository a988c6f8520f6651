"""Optimisers over the unit cube. Each has a whole population scored in one call."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from whenthen.arrays import Floats
from whenthen.counting.jit import kernel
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
            _fly(position, velocity, best, int(fitness.argmax()), random.random((2, *best.shape)))
        else:
            position = 1 - np.abs(1 - np.abs(_trials(best, random)))
        tried = score(position[: evaluations - spent])
        _keep_better(position, tried, best, fitness)


@kernel
def _fly(position: Floats, velocity: Floats, best: Floats, leader: int, pulls: Floats) -> None:
    """Move each particle (particles, genes) toward its own best place and the leader's.

    `pulls` (2, particles, genes) are random shares. The cube's walls reflect.
    """
    for one in range(len(position)):
        for gene in range(position.shape[1]):
            here = position[one, gene]
            own = ATTRACTION * pulls[0, one, gene] * (best[one, gene] - here)
            led = ATTRACTION * pulls[1, one, gene] * (best[leader, gene] - here)
            speed = min(max(INERTIA * velocity[one, gene] + (own + led), -TOP_SPEED), TOP_SPEED)
            position[one, gene], velocity[one, gene] = 1 - abs(1 - abs(here + speed)), speed


@kernel
def _keep_better(position: Floats, tried: Floats, best: Floats, fitness: Floats) -> None:
    """Make each of the first `len(tried)` positions its particle's best, if it is no worse."""
    for one in range(len(tried)):
        if tried[one] >= fitness[one]:
            fitness[one] = tried[one]
            for gene in range(position.shape[1]):
                best[one, gene] = position[one, gene]


def _trials(members: Floats, random: np.random.Generator) -> Floats:
    """Differential evolution's rand/1/bin."""
    size, dimension = members.shape
    others = 1 + random.choice(size - 1, 3, replace=False)
    order = random.permutation(size)
    base, plus, minus = (members[order[(order.argsort() + by) % size]] for by in others)
    crossed = random.random(members.shape) < CROSSOVER
    crossed[np.arange(size), random.integers(dimension, size=size)] = True
    return np.where(crossed, base + DIFFERENTIAL_WEIGHT * (plus - minus), members)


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
