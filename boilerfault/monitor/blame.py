"""Which tags to blame: greedy reconstruction against the limits.

One faulty tag also upsets every regression that uses it. So each suspect is set aside in turn, and the
one whose absence leaves the others looking most normal is blamed (after Alcala and Qin 2009).
"""

from dataclasses import dataclass

import numpy as np

from boilerfault.monitor import statistics, tuning
from boilerfault.monitor.episodes import Blame
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.model import Model
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.statistics import NAMES, NOISE, OFFSET, STEP

_CANDIDATES = 6
"""Only the suspects with the highest scores are tried."""
_MOST_STEPS = 24
"""Past so many tags the whole unit is upset, and the rest are blamed at once."""


@dataclass(frozen=True)
class Reconstruction:
    """The question of who is to blame for the rows from `first` up to `end`.

    `aside` cells predict nothing, and `past` cells are of faults that are over, and are no evidence.
    """

    model: Model
    reading: Reading
    aside: np.ndarray
    past: np.ndarray
    first: int
    end: int

    def blame(self, limit: float, free: np.ndarray, raising: np.ndarray) -> tuple[list[Blame], np.ndarray]:
        """The `free` tags to blame for `raising` tags' scores over `limit`; and the scores left."""
        blamed, scores = self._greedily(limit, free, raising, free)
        if len(blamed) > 2:
            # Two tags that fail together can outvote a third, and then the rest. Try the other side.
            untried = free & ~np.isin(np.arange(len(free)), blamed)
            others, left = self._greedily(limit, free, raising, untried)
            if 0 < len(others) < len(blamed) and np.delete(left * (free & raising), others).max() <= limit:
                blamed, scores = others, left
        # A tag that looks normal without the others was only their witness.
        return [self._blame(tag, blamed) for tag in blamed if scores[tag] > tuning.CLEARS * limit], scores

    def _greedily(
        self, limit: float, free: np.ndarray, raising: np.ndarray, eligible: np.ndarray
    ) -> tuple[list[int], np.ndarray]:
        model, blamed, free = self.model, list[int](), free.copy()
        while True:
            ratios, reliance = self._ratios(blamed)
            by_regression = ratios.max(axis=(0, 1))
            scores = model.by_tag(by_regression)
            # An input is blamed only for misleading several other tags, and never for merely moving.
            misled = model.by_tag((reliance > 0).T & (by_regression > tuning.CLEARS * limit))[
                :, free & raising
            ]
            open_to_blame = free & eligible & (raising | ((misled.sum(axis=1) > 1) & (scores > limit)))
            order = np.argsort(-scores * open_to_blame)[:_CANDIDATES].tolist()
            suspects = [tag for tag in order if open_to_blame[tag] and scores[tag] > tuning.CLEARS * limit]
            # Once the unit is known to be abnormal, less is needed to name a further tag.
            needed = limit * ((1 + tuning.CLEARS) / 2 if blamed else 1)
            if not suspects or (scores * (free & raising)).max() <= needed:
                return blamed, scores
            if len(blamed) == _MOST_STEPS:
                return blamed + np.flatnonzero(open_to_blame & (scores > limit)).tolist(), scores
            worst = ratios * np.tile(free & raising, len(VIEWS))
            statistic, window, _ = np.unravel_index(worst.argmax(), worst.shape)
            given = free, ratios[statistic, window], reliance, statistic, window
            costs = [self._unexplained([*blamed, tag], *given) for tag in suspects] if suspects[1:] else [0]
            blamed.append(suspects[int(np.argmin(costs))])
            free[blamed[-1]] = False

    def _ratios(
        self, without: list[int], which: np.ndarray | None = None, window: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """[statistic, window, regression]: the last ratio, or what a quarter reach; and the predictors."""
        found, _, reliance = self._measure(without, which, window)
        limits = self.model.limits if window is None else self.model.limits.only(window)
        ratios = limits.ratios(found, slice(None) if which is None else which)
        return np.maximum(
            np.sort(ratios, axis=2)[:, :, -1 - ratios.shape[2] // 4], ratios[:, :, -1]
        ), reliance

    def _blame(self, tag: int, without: list[int]) -> Blame:
        """What the tag's strongest statistic says."""
        which = self.model.regressions_of(tag)
        found, errors, _ = self._measure(without, which, None)
        ratios = self.model.limits.ratios(found, which)
        # Noise gives short windows offsets too, so it is weighed against the offsets of longer ones.
        noisiest = np.unravel_index(ratios[NOISE].argmax(), ratios[NOISE].shape)
        if ratios[NOISE].max() > ratios[OFFSET, noisiest[0] :, noisiest[1]].max(initial=1):
            ratios[:NOISE] = 0
        statistic, window, row, view = np.unravel_index(ratios.argmax(), ratios.shape)
        own = found[:, window, row, view]
        level = own[OFFSET] - own[STEP] if statistic == STEP else 0
        size, series = own[statistic], errors[:, view] - level
        if statistic == NOISE:
            level = self.model.limits.usual[NOISE, window, which[view]]
            size, series = size - level, np.abs(np.diff(series, prepend=np.nan)) - level
        series = series[: len(series) - ratios.shape[2] + row + 1]
        limit = self.model.limits.limit[OFFSET, :, which[view]].min() if statistic == OFFSET else abs(size)
        onset = self.end - len(errors) + _onset(series, size, limit)
        times, spread = self.reading.times, float(self.model.spread[tag])
        fired = NAMES[statistic], self.model.windows[window], int(view)
        moments = int(times[onset]), int(times[self.first]), int(times[self.end - 1])
        return Blame(self.model.tags[tag], *fired, *moments, float(size) * spread, float(level) * spread)

    def _measure(
        self, without: list[int], which: np.ndarray | None, window: int | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        windows = self.model.windows if window is None else self.model.windows[window : window + 1]
        rows = slice(max(self.first - statistics.reach(max(windows)), 0), self.end)
        aside = self.aside.copy()
        aside[:, without] = True
        residuals = self.reading.residuals(aside, self.past, which, rows)
        found = statistics.measure(
            residuals.errors, self.reading.ticks[rows], windows, self.first - rows.start
        )
        return found, residuals.errors, residuals.reliance

    def _unexplained(
        self,
        without: list[int],
        free: np.ndarray,
        ratios: np.ndarray,
        reliance: np.ndarray,
        statistic: np.intp,
        window: np.intp,
    ) -> float:
        """The surprise that is left in the other tags, as under Student's distribution."""
        ratios, which = ratios.copy(), np.flatnonzero(reliance[:, without[-1]])
        if len(which):
            ratios[which] = self._ratios(without, which, int(window))[0][statistic, 0]
        ratios = ratios.reshape(len(VIEWS), -1) * free
        ratios[:, without] = 0
        return float(np.log1p((2 * ratios) ** 2).sum())


def _onset(series: np.ndarray, size: float, limit: float) -> int:
    """The row from which `series` has on the whole been off: by a third of `size`, or half of its `limit`."""
    progress = np.nan_to_num(series / (size or 1))
    enough = np.fmin(1 / 3, limit / 2 / abs(size or 1))
    return (
        len(series) - 1 - int(np.cumsum(np.clip(progress[::-1], -3 * enough, 3 * enough) - enough).argmax())
    )
