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
INERTIA = 0.7  # NiaPy's default, and so that of NiaARMTS.
TOP_SPEED = 0.5  # Of the cube's width, so that one reflection brings a particle back in.
DIFFERENTIAL_WEIGHT, CROSSOVER = 0.6, 0.8  # Within the usual ranges for rand/1/bin.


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
    problems, tasks = import_extra("niapy.problems", "niapy"), import_extra("niapy.task", "niapy")

    class Problem(problems.Problem):  # type: ignore[name-defined,misc]
        def _evaluate(self, genes: Floats) -> float:
            # Scores start at -1. Some algorithms divide by the cost, so it is kept above zero.
            return 1 / (2 + float(score(np.nan_to_num(genes[None].astype(float)).clip(0, 1))[0]))

    algorithm = _named(algorithm, population) if isinstance(algorithm, str) else algorithm
    if not hasattr(algorithm, "run_iteration") or isinstance(algorithm, type):
        raise WhenThenError("--algorithm must be pso, de, or a NiaPy algorithm or its name.")
    algorithm = copy.deepcopy(algorithm)
    algorithm.rng = np.random.default_rng(seed)
    try:
        with np.errstate(all="ignore"):
            algorithm.run(tasks.Task(problem=Problem(dimension, 0, 1), max_evals=evaluations))
        # Off the main thread, NiaPy keeps an error to itself.
        if algorithm.bad_run():
            raise algorithm.exception
    except (ArithmeticError, LookupError, ValueError) as error:
        raise WhenThenError(
            f"NiaPy's {type(algorithm).__name__} failed with a population of "
            f"{algorithm.population_size} ({error}). Raise --population, or use another algorithm."
        ) from None


def niapy_algorithms() -> dict[str, Any]:
    """NiaPy's classes by name. Its own `get_algorithm` lacks some."""
    groups = [
        import_extra(f"niapy.algorithms.{g}", "niapy") for g in ("basic", "modified", "other")
    ]
    members = {name: getattr(group, name) for group in groups for name in group.__all__}
    return {name: kind for name, kind in members.items() if isinstance(kind, type)}


def _named(name: str, population: int) -> Any:
    known = niapy_algorithms()
    if name not in known:
        raise unknown("algorithm", name, ["pso", "de", *known])
    try:
        return known[name](population_size=population)
    except TypeError:  # A parameter-free algorithm sets its own.
        return known[name]()
