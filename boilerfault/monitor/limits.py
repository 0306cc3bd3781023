"""How far each statistic may go, from the errors that the monitor made on days that it had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from boilerfault.monitor import tuning
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.statistics import NOISE, OFFSET, STEP
from boilerfault.signals import columns


def summarise(statistics: np.ndarray) -> np.ndarray:
    """A day's errors, [typical or peak, statistic, window, regression], from its rows' statistics."""
    sizes = np.moveaxis(np.abs(statistics), 2, 0)
    return np.array([np.sqrt(columns.mean(sizes**2)), np.fmax.reduce(sizes, initial=np.nan)])


@dataclass(frozen=True)
class Limits:
    """[statistic, window, regression], in spreads of the tag. NaN where nothing is judged."""

    usual: np.ndarray
    """The statistic's standard deviation; for noise, its ordinary level."""
    limit: np.ndarray

    @classmethod
    def of(
        cls, settings: Settings, windows: tuple[int, ...], errors: np.ndarray, rows_a_day: float,
        raising: np.ndarray, scatter: np.ndarray,
    ) -> Self:  # fmt: skip
        """From the daily `errors` of `summarise`, oldest first.

        Only the `raising` regressions can start an episode. `scatter` is each one's error in a single row.
        """
        typical, peak, lengths = errors[:, 0], errors[:, 1], np.array(windows)[:, None]
        usual, by_inputs = _usual(typical), slice(len(raising) // 2, None)
        longest, least = lengths * settings.step > tuning.LONGEST_WINDOW / 2, tuning.LEAST_LIMIT * scatter
        # The limit at which Gaussian errors would keep the default budget, over all windows and regressions.
        trials = 30 * tuning.DAY / settings.step / lengths * max(raising.sum(), 1) * len(windows)
        seen = np.maximum(np.isfinite(peak).sum(axis=0) * rows_a_day / lengths, 1)
        sigmas = _sigmas(Settings.episodes_per_month / trials) * (1 + tuning.CAUTION / seen)
        # A tag that wanders has shown no more of itself in short windows than in the longest.
        sigmas[OFFSET] *= 1 + tuning.CAUTION * _wander(usual) / seen[OFFSET, -1]
        limit = sigmas * usual * np.where(longest, tuning.SLOW_MARGIN, 1)

        # Days of a lasting deviation say nothing of passing ones, so they do not widen the shorter windows.
        lasting = peak[:, OFFSET, -1] > np.maximum(limit[OFFSET, -1], least)
        lasting[:-1] |= lasting[1:].copy()
        peak = np.where(lasting[:, None, None] & ~longest, np.nan, peak)
        # What recurs, such as sootblowing or a start, is routine however large it is.
        rank = (np.isfinite(peak).sum(axis=0) - tuning.RECURS).clip(0)
        routine = np.take_along_axis(np.sort(peak, axis=0), rank[None], axis=0)[0]
        heavy_tail = np.fmax(routine / usual / _sigmas(tuning.RECURS / seen), 1)
        limit *= np.where(longest, np.minimum(heavy_tail, tuning.MARGIN), heavy_tail)
        limit[STEP] *= np.where(longest, 1, tuning.MARGIN)
        limit[NOISE] = np.maximum(tuning.NOISE_MARGIN * routine[NOISE], usual[NOISE] + least)
        # The inputs alone explain less, and the rest changes with the seasons. They judge offsets only.
        limit[OFFSET, longest[:, 0], by_inputs] *= tuning.SLOW_MARGIN
        limit[STEP, :, by_inputs] = limit[NOISE, :, by_inputs] = limit[NOISE, longest[:, 0]] = np.nan

        months = len(errors) * rows_a_day * settings.step / (30 * tuning.DAY)
        allowed = max(int(settings.episodes_per_month * months / len(windows) / len(VIEWS)), 1)
        ratios = np.nan_to_num(peak / np.maximum(limit, least)).max(axis=1) * raising
        by_view = ratios.reshape(*ratios.shape[:2], len(VIEWS), -1).max(axis=3)
        passing = np.repeat(_for_passing(by_view, allowed), len(raising) // len(VIEWS), axis=1)
        limit *= np.where(longest, _for_lasting(ratios[:, -1].max(axis=1), allowed), passing)
        if longest[-1]:
            limit[OFFSET, -1] = np.minimum(limit[OFFSET, -1], _for_creep(typical, sigmas[OFFSET, -1]))
        limit *= _sigmas(settings.episodes_per_month / trials) / _sigmas(Settings.episodes_per_month / trials)
        return cls(usual, np.maximum(limit, least).astype(np.float32))

    def aged(self, days: int) -> "Limits":
        """Limits are for the day after a fit. A tag that wanders is further off on later days."""
        limit = self.limit.copy()
        limit[OFFSET] *= np.minimum(1 + days * _wander(self.usual), tuning.MOST_WIDENING)
        return Limits(self.usual, limit)

    def with_question(self, windows: tuple[int, ...], rows: int) -> "Limits":
        """With one more window, for a period of so many rows. One question need not keep a monthly budget."""
        shares = np.array([np.interp(np.log(rows), np.log(windows), one) for one in np.eye(len(windows))])
        usual, limit = (np.einsum("w,swk->sk", shares, each)[:, None] for each in (self.usual, self.limit))
        peers = slice(limit.shape[2] // 2)
        if rows >= tuning.RECENT_ROWS:
            plain = np.hypot(tuning.OUTLIER * usual, tuning.NOTABLE)
            limit[OFFSET, :, peers] = np.minimum(limit, plain)[OFFSET, :, peers]
        return Limits(
            np.concatenate([self.usual, usual], axis=1), np.concatenate([self.limit, limit], axis=1)
        )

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


def _sigmas(chance: np.ndarray) -> np.ndarray:
    return -ndtri(np.minimum(chance / 2, 0.1))


def _usual(typical: np.ndarray) -> np.ndarray:
    """The root mean square over days, with a bound on what a few bad ones can add to it."""
    usual = np.sqrt(columns.mean(np.minimum(typical, tuning.OUTLIER * columns.median(typical)) ** 2)) + 1e-6
    # Few long windows fit in a short history. By luck they may differ less than even white noise would.
    for longer in range(1, usual.shape[1]):
        usual[:NOISE, longer] = np.maximum(usual[:NOISE, longer], usual[:NOISE, longer - 1] / 3**0.5)
    return np.where(np.isfinite(typical).sum(axis=0) >= tuning.RECURS, usual, np.nan)


def _wander(usual: np.ndarray) -> np.ndarray:
    """By regression, the share of its error's variance that the longest window does not average away."""
    variances = usual[OFFSET] ** 2
    # White noise falls to a third from each window to the next, and what is left over is wander.
    lasting = (3 * variances[-1] - variances[max(len(variances) - 2, 0)]) / 2
    return np.fmin(np.maximum(lasting, 0) / variances[0], 1)


def _for_lasting(worst: np.ndarray, allowed: int) -> float:
    """How much the longest window's limits must widen to have had only the `allowed` events.

    `worst` is each day's highest ratio. Events that would alarm at the widest limits do not count, so a
    run of real faults cannot deafen the monitor.
    """
    events = worst[(worst >= np.r_[0, worst[:-1]]) & (worst > np.r_[worst[1:], 0])]
    marginal = np.sort(events[events < tuning.MARGIN])[::-1]
    return max([1.0, *marginal[allowed : allowed + 1]])


def _for_passing(worst: np.ndarray, allowed: int) -> np.ndarray:
    """The same for each shorter window, from the days around the last allowed one.

    Limits that were drawn around the upsets so far flatter them, and the more so the wilder the plant is.
    """
    near = np.sort(worst, axis=0)[-1 - 2 * allowed : -1]
    over = np.exp(columns.mean(np.log(near + 1e-9)))
    return np.clip(np.nan_to_num(tuning.MARGIN * over), 1, tuning.MOST_WIDENING) ** 2


def _for_creep(typical: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """A slow drift widens its own limit as it goes. After a week of creep, older days set it."""
    older = _usual(typical[: max(len(typical) // 2, tuning.FORTNIGHT)])[OFFSET, -1]
    limit = np.maximum(sigmas * older, 1) * tuning.MARGIN
    return np.where(columns.median(typical[-tuning.FORTNIGHT // 2 :, OFFSET, -1]) > limit / 2, limit, np.inf)
