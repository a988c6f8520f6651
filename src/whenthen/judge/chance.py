"""Whether WHEN tells of THEN by more than chance.

The test is the generalised covariance measure (Shah and Peters, Annals of Statistics, 2020): take
from both sides what the baseline predicts, and ask whether the products of the two residuals sum
to more than zero. Rows near in time are not independent, so the variance is a long-run one.
"""

import math
from collections.abc import Iterable

import numpy as np

from whenthen.arrays import Flags, Floats, Integers, Singles
from whenthen.judge.constants import COINCIDENCE, LONG_BATCHES, RISK

NORMAL_95 = 1.96


def z_score(
    left: Singles,
    right: Singles,
    instants: Integers,
    overlap: int = 1,
    alike: Iterable[Integers] = (),
) -> float:
    """The sum of the products of two series of residuals, in standard errors.

    Outcomes each span `overlap` rows.

    The variance is the largest of three, each of which is right in a case where the others fail:
    Bartlett's (1935), for series with a long memory; the sum of squares of short batches, for
    outliers (self-normalised: Efron 1969); and that of long batch means, for effects that come in
    spells. Batches go by time, so that units which share their weather count as one (Driscoll and
    Kraay 1998).

    That takes each coincidence for the toss of a coin. Where they are far more than the two series
    have among rows that are near in time, or `alike` in some other grouping, they are rare events
    and get a Poisson tail.
    """
    products, inflation = (left * right).astype(np.float64), variance_inflation(left, right)
    total = float(products.sum())
    bartlett = inflation * float(left @ left) * float(right @ right) / len(left)
    if bartlett <= 0 or not total:
        return 0.0
    width, since = max(math.ceil(2 * inflation), overlap), instants - instants.min()
    batches = since // max(width, (since.max() + 1) // LONG_BATCHES)
    short = np.bincount(since // width, products)
    long = np.bincount(batches, products - total / len(left))
    observed = max(bartlett, float(short @ short), float(long @ long))
    z = total / math.sqrt(observed)
    gain = 1.0
    if z > 0 and observed > COINCIDENCE * bartlett:
        nearby, *others = (inflation * _coincidence(left, right, g) for g in (batches, *alike))
        usual = max(nearby, COINCIDENCE * max([bartlett, *others]))
        gain = max(1.0, _poisson_gain(observed / usual))
    return z * math.sqrt(gain)


def promise(left: Singles, right: Singles, instants: Integers, *, white: bool = False) -> float:
    """Much the same, unsigned, for choosing what to try: quicker, and not on the safe side.

    If one series is known to be `white`, neighbouring rows need no allowance.
    """
    inflation = 1.0 if white else variance_inflation(left, right)
    bartlett = inflation * float(left @ left) * float(right @ right) / len(left)
    if bartlett <= 0:
        return 0.0
    short = np.bincount(instants // math.ceil(2 * inflation), left * right)
    observed = max(bartlett, float(short @ short))
    return abs(float(short.sum())) * math.sqrt(
        max(1, _poisson_gain(observed / bartlett)) / observed
    )


def p_value(z: float) -> float:
    """The chance of so large a z score where there is no link."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def _coincidence(left: Singles, right: Singles, groups: Integers) -> float:
    """The sum of squared products to expect if each row met another of its group."""
    squares = (left * left, right * right, (left * right) ** 2)
    one, other, own = (np.bincount(groups, each) for each in squares)
    return float(((one * other - own) / np.maximum(np.bincount(groups) - 1, 1)).sum())


def _poisson_gain(ratio: float) -> float:
    """What each coincidence adds to z squared, if they are so many times the usual.

    This is the exponent of Bennett's inequality (1962).
    """
    return 2 * ((1 + ratio) * math.log1p(ratio) - ratio) / ratio


def variance_inflation(left: Singles, right: Singles) -> float:
    """Bartlett's sum, over all lags, of the product of two centred series' autocorrelations."""
    size = fast_length(len(left))
    spectra = np.fft.rfft(np.stack([left, right]), size)
    one, other = (spectra.real**2 + spectra.imag**2).astype(np.float64)
    plain = one.sum() * other.sum()
    return max(1.0, len(one) * float(one @ other) / plain) if plain > 0 else 1.0


def autocorrelation(values: Floats) -> float:
    """The correlation of each value with the next. Missing values (NaN) are passed over.

    >>> autocorrelation(np.array([1.0, -1, np.nan, 1, -1]))
    -0.75
    """
    present = values[~np.isnan(values)].astype(np.float64)
    if len(present) < 3 or not (size := np.abs(present).max()):
        return 0.0
    centred = present / size - (present / size).mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))


def passing(p_values: Floats, each: int = 1) -> Flags:
    """Which tests pass, with `RISK` that any does so falsely (Holm's weighted steps, 1979).

    Rules come best first, and share the risk in proportion to 1, 1/2, 1/3 and so on. There are
    `each` tests in a row for one rule.
    """
    weights, passed = (
        1 / (1 + np.arange(len(p_values)) // each),
        np.zeros(len(p_values), dtype=bool),
    )
    while not passed.all():
        newly = ~passed & (p_values <= RISK * weights / weights[~passed].sum())
        if not newly.any():
            break
        passed |= newly
    return passed


def effective_share(hits: Floats, episodes: Integers) -> float:
    """What a firing is worth as a trial, from 0 to 1, given the episode of each.

    That is 1 if hits fall independently. If each episode hits or misses whole, or if they are too
    few or too alike to tell, an episode is one trial.
    """
    share, sizes = float(hits.mean()), np.bincount(episodes)
    trials = len(hits) ** 2 / float(sizes @ sizes)
    errors = np.bincount(episodes, hits - share)
    if trials >= 10 and min(share, 1 - share) * len(hits) >= 10:
        variance = float(errors @ errors) / len(hits) ** 2 * trials / (trials - 1)
        trials = share * (1 - share) / max(variance, 1e-300)
    return min(1.0, trials / len(hits))


def confidence_interval(share: float, trials: float) -> list[float]:
    """Wilson's (1927) 95% interval for a share of so many independent trials."""
    pull = NORMAL_95**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return [max(0.0, min(share, middle - half)), min(1.0, max(share, middle + half))]


def fast_length(rows: int) -> int:
    """The least length, of that many rows or more, at which a Fourier transform is quick."""
    return min(odd << max(0, math.ceil(math.log2(rows / odd))) for odd in (1, 3, 5, 9, 15))
