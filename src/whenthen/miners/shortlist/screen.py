"""Every source against every residual at every lag, by cross-spectra (Welch 1967)."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenthen.arrays import Flags, Integers, Singles
from whenthen.judge.averages import moving
from whenthen.judge.constants import SPANS
from whenthen.tasks import stop_if_cancelled

VIEWS = ("level", "change", "level", "mean", "spread", "minus")
"""For each of a source's `views`, the kind of condition that it stands for."""
_CHUNK_CELLS = 1_000_000  # Correlations worked out at once: they should stay in the cache.


def views(values: Singles, unit: Integers, own: list[Singles]) -> Singles:
    """(views, slots): a source's level, news, distance from the middle, mean and roughness.

    In a log where columns share a common part, `own` is the rest of this one.
    """
    before = np.append(values[:1], values[:-1])
    news = values - before * (float(values @ before) / (float(values @ values) or 1))
    smoothed = [moving(each, unit, (SPANS[-1] // 2,))[0] for each in (values, np.abs(news))]
    rows = np.array([values, news, np.abs(values), *smoothed, *own])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows) / len(values))[:, None] + 1e-3
    return rows


class Peaks(NamedTuple):
    """(residuals, sources, views): each correlation at its best lag and at lag 0, as z scores."""

    height: Singles
    lag: Integers
    at_once: Singles


class Spectra:
    """The spectra of all views of all sources, over the segments that hold searched slots."""

    def __init__(self, viewed: Singles, searched: Flags, longest_lag: int) -> None:
        self.longest, self.size = longest_lag, 1 << (2 * max(longest_lag, 31) + 1).bit_length()
        self.hop = self.size - longest_lag
        self.segments = np.unique(np.flatnonzero(searched) // self.hop)
        self.shape = viewed.shape[:2]
        rows = viewed.reshape(-1, viewed.shape[-1])
        width = max(1, _CHUNK_CELLS // max(rows.shape[1], 32 * self.size))
        self.spectra = [  # Each is (frequencies, views, segments).
            np.ascontiguousarray(self._spectra(rows[at : at + width], self.size).transpose(2, 0, 1))
            for at in range(0, len(rows), width)
        ]

    def _spectra(self, rows: Singles, length: int) -> np.ndarray:
        """(rows, segments, frequencies), of the last `length` slots up to each segment's end."""
        padded = np.zeros((len(rows), self.longest + rows.shape[1] + self.hop), dtype=np.float32)
        padded[:, self.longest : -self.hop] = rows
        pieces = sliding_window_view(padded, self.size, axis=1)[:, self.segments * self.hop]
        pieces[..., : self.size - length] = 0
        return np.fft.rfft(pieces)

    def peaks(self, residuals: Singles, favour: Singles) -> Peaks:
        """Correlate (residuals, slots), which are 0 where unused, with what came before them.

        `favour` (residuals, lags) multiplies each correlation, and is 0 at a lag that is barred.
        """
        scale = 1 / (np.sqrt(np.einsum("ij,ij->i", residuals, residuals)) + 1e-20)
        spectra = self._spectra(residuals * scale[:, None], self.hop)
        spectra = np.ascontiguousarray(spectra.conj().transpose(2, 1, 0))
        found = []
        for part in self.spectra:
            stop_if_cancelled()
            cross = part @ spectra
            np.conj(cross, out=cross)
            # The transform gathers each line itself, which is quicker than a transposed copy.
            sums = np.empty((*cross.shape[:0:-1], self.size), dtype=np.float32)
            np.fft.irfft(cross.T, self.size, out=sums)
            sums = np.abs(sums[..., : self.longest + 1])
            at_once = sums[..., 0].copy()
            sums *= favour[:, None]
            lag = sums.argmax(axis=2)
            found.append((np.take_along_axis(sums, lag[..., None], 2)[..., 0], lag, at_once))
        shape = (len(residuals), *self.shape)
        return Peaks(*(np.hstack(parts).reshape(shape) for parts in zip(*found, strict=True)))
