"""How far each statistic may go, from the errors that the monitor made on days that it had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from boilerfault.monitor import tuning
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.statistics import NOISE, OFFSET, STEP
from boilerfault.signals import columns


def summarise(statistics: np.ndarray) -> np.ndarray:
    """A day's errors, [typical or peak, statistic, window, regression], from its rows' statistics."""
    sizes = np.moveaxis(np.abs(statistics), 2, 0)
    return np.array([np.sqrt(columns.mean(sizes**2)), np.fmax.reduce(sizes, initial=np.nan)])


@dataclass(frozen=True)
class Limits:
    """[statistic, window, regression], in spreads of the tag. NaN where too little is known to judge."""

    usual: np.ndarray
    """The statistic's standard deviation; for noise, its ordinary level."""
    limit: np.ndarray

    @classmethod
    def of(
        cls,
        settings: Settings,
        windows: tuple[int, ...],
        errors: np.ndarray,
        rows_a_day: float,
        raising: np.ndarray,
        least: np.ndarray,
    ) -> Self:
        """From the daily `errors` of `summarise`. Only the `raising` regressions can start an episode."""
        typical, peak = errors[:, 0], errors[:, 1]
        days, peaks = np.isfinite(typical).sum(axis=0), np.isfinite(peak).sum(axis=0)
        # A few bad days must not widen the limit for all the others.
        squares = np.minimum(typical, tuning.X29 * columns.median(typical)) ** 2
        usual = np.where(days >= 3, np.sqrt(columns.mean(squares)) + 1e-6, np.nan)
        for longer in range(1, len(windows)):
            usual[:NOISE, longer] = np.maximum(usual[:NOISE, longer], usual[:NOISE, longer - 1] / 3**0.5)

        lengths = np.array(windows)[:, None]
        trials = 30 * tuning.DAY / settings.step / lengths * raising.sum() * len(windows)
        sigmas = -ndtri(np.minimum(settings.episodes_per_month / trials / 2, 0.01))
        seen = np.maximum(peaks * rows_a_day / lengths, 1)
        # What recurs, such as sootblowing or a start, is routine however large it is.
        routine = np.take_along_axis(np.sort(peak, axis=0), (peaks - 3).clip(0)[None], axis=0)[0]
        heaviness = routine / usual / -ndtri(np.minimum(1.5 / seen / 2, 0.1))
        full = lengths * settings.step >= tuning.LONGEST_WINDOW * 0.9
        wander = np.nan_to_num(usual[OFFSET, -1] / usual[OFFSET, 0]) ** 2
        limit = np.where(full, tuning.TAIL, tuning.X15) * sigmas * usual
        limit[OFFSET] *= 1 + tuning.X16 * np.minimum(wander, 1) / seen[OFFSET, -1]
        over = peak[:, OFFSET, -1] > np.maximum(limit[OFFSET, -1], tuning.FINEST * least)
        over[:-1] |= over[1:].copy()
        peak = np.where(over[:, None, None] & ~full, np.nan, peak)
        peaks = np.isfinite(peak).sum(axis=0)
        ordered = np.sort(peak, axis=0)
        largest, routine = (
            np.take_along_axis(ordered, (peaks - rank).clip(0)[None], axis=0)[0] for rank in (1, tuning.X18)
        )
        heaviness = routine / usual / -ndtri(np.minimum((tuning.X18 - 0.5) / seen / 2, 0.1))
        own = raising & (np.arange(len(raising)) < len(raising) // 2)
        pooled = columns.quantiles(
            (largest / usual / -ndtri(np.minimum(0.5 / seen / 2, 0.1)))[OFFSET][:, own].T, tuning.X9
        )[0]
        pooled = np.fmax(pooled, 1)[:, None] ** tuning.X10
        limit *= np.where(full, np.clip(heaviness, 1, tuning.X5), np.maximum(heaviness**tuning.X17, pooled))
        limit[STEP, :, len(raising) // 2 :] = np.nan
        limit[..., len(raising) // 2 :] *= tuning.X7
        limit = np.maximum(limit, tuning.FINEST * least)
        limit[NOISE] = np.maximum(
            tuning.NOISE_MARGIN * routine[NOISE] * np.where(full, 1, pooled),
            usual[NOISE] + tuning.FINEST * least,
        )
        limit[STEP] *= tuning.X6

        months = len(errors) * rows_a_day * settings.step / (30 * tuning.DAY)
        budget = settings.episodes_per_month * months
        worst = np.nan_to_num(peak / limit)[..., raising].max(axis=(1, 3), initial=0)
        short = (
            np.maximum(np.sort(worst, axis=0)[-1 - max(int(budget * tuning.X8), 1)] * tuning.X30, 1)[:, None]
            ** tuning.X31
        )
        limit *= np.where(full, _widening(worst[:, -1], budget * tuning.X8, tuning.MOST_WIDENING), short)
        return cls(usual, limit.astype(np.float32))

    def aged(self, days: float) -> "Limits":
        """Limits are for the day after a fit. A tag that wanders is further off on later days."""
        limit, wander = self.limit.copy(), np.fmin(self.usual[OFFSET, -1] / self.usual[OFFSET, 0], 1) ** 2
        limit[OFFSET] *= np.minimum(np.sqrt(1 + tuning.X19 * max(days, 0) * wander), 2)
        return Limits(self.usual, limit)

    def when_asked(self, window: int) -> "Limits":
        """Limits for one question about a period as long as `window`, which need not keep a monthly budget."""
        limit, peers = self.limit.copy(), slice(self.limit.shape[2] // 2)
        plain = np.maximum(tuning.X21 * self.usual[OFFSET, window, peers], tuning.X22)
        limit[OFFSET, window:, peers] = np.minimum(limit[OFFSET, window:, peers], plain)
        return Limits(self.usual, limit)

    def only(self, window: int) -> "Limits":
        return Limits(self.usual[:, window : window + 1], self.limit[:, window : window + 1])

    def ratios(self, statistics: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each statistic over its limit, so that 1 is the limit; 0 where either is unknown."""
        limit, usual = self.limit[:, :, None, which], self.usual[:, :, None, which]
        ratios = np.abs(statistics) / limit
        # A step back towards what is expected is a recovery.
        ratios[STEP] *= np.abs(statistics[OFFSET]) > np.abs(statistics[OFFSET] - statistics[STEP])
        ratios[NOISE] = (statistics[NOISE] - usual[NOISE]) / (limit[NOISE] - usual[NOISE])
        return np.fmax(ratios, 0)


def _widening(worst: np.ndarray, budget: float, most: float) -> float:
    """By how much all limits must widen to keep the budget, given each day's worst ratio.

    Events that would alarm at the widest limits do not count, so real faults cannot deafen the monitor.
    """
    peaks = worst[(worst >= np.r_[0, worst[:-1]]) & (worst > np.r_[worst[1:], 0])]
    marginal = np.sort(peaks[peaks < most])[::-1]
    allowed = max(int(budget), tuning.X20)
    return max(float(marginal[allowed]), 1) if allowed < len(marginal) else 1
