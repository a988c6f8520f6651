import numpy as np
import pytest

from whenthen.miners.segments.swarms import optimise


@pytest.mark.parametrize("seed", range(3))
def test_the_particle_swarm_equals_its_formulas(seed):
    def closeness(places):
        return -np.abs(places - 0.9).sum(axis=1)

    seen = []
    optimise("pso", lambda p: seen.append(p.copy()) or closeness(p), 3, 5, 48, seed)

    random = np.random.default_rng(seed)
    best = place = random.random((5, 3))
    speed, expected = 0, [place]
    for _ in range(9):
        own, led = 2 * random.random((2, 5, 3))
        pull = own * (best - place) + led * (best[closeness(best).argmax()] - place)
        speed = (0.7 * speed + pull).clip(-0.5, 0.5)
        place = 1 - np.abs(1 - np.abs(place + speed))
        best = np.where((closeness(place) >= closeness(best))[:, None], place, best)
        expected.append(place)
    assert np.vstack(seen) == pytest.approx(np.vstack(expected)[:48])
