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
        """Of the `free` tags, those to blame for `raising` tags' scores over `limit`; and the scores left."""
        model, blamed = self.model, list[int]()
        free = free.copy()
        while True:
            ratios, reliance = self._ratios(blamed)
            scores = model.by_tag(ratios.max(axis=(0, 1))) * free
            # Once the unit is known to be abnormal, less is needed to name a further tag.
            needed = limit * ((1 + tuning.CLEARS) / 2 if blamed else 1)
            if (scores * raising).max() <= needed:
                break
            worst = ratios * np.tile(free & raising, len(VIEWS))
            statistic, window, _ = np.unravel_index(worst.argmax(), worst.shape)
            # An input is blamed only for misleading several other tags, and never for merely moving.
            misled = model.by_tag((reliance > 0).T * (ratios.max(axis=(0, 1)) > tuning.CLEARS * limit)) @ (
                free & raising
            ).astype(int)
            scores *= raising | ((misled > 1) & (scores > limit))
            order = np.argsort(-scores)[:_CANDIDATES]
            suspects = [int(tag) for tag in order if scores[tag] > tuning.CLEARS * limit]
            if len(suspects) > 1:
                shown = ratios[statistic, window]
                suspects.sort(
                    key=lambda tag: self._unexplained(
                        [*blamed, tag], free, shown, reliance, statistic, window
                    )
                )
            blamed.append(suspects[0])
            free[suspects[0]] = False
        # A tag that looks normal without the others was only their witness.
        scores = model.by_tag(ratios.max(axis=(0, 1)))
        return [self._blame(tag, blamed) for tag in blamed if scores[tag] > tuning.CLEARS * limit], scores

    def _ratios(
        self, without: list[int], which: np.ndarray | None = None, window: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """[statistic, window, regression]: the ratio of the last row or of a quarter of them; and the predictors."""
        found, _, reliance = self._measure(without, which, window)
        limits = self.model.limits if window is None else self.model.limits.only(window)
        ratios = limits.ratios(found, slice(None) if which is None else which)
        return np.maximum(
            np.sort(ratios, axis=2)[:, :, -1 - ratios.shape[2] // 4], ratios[:, :, -1]
        ), reliance

    def _blame(self, tag: int, without: list[int]) -> Blame:
        """What the tag's strongest statistic says."""
        which = tag + len(self.model.tags) * np.array(VIEWS)
        found, errors, _ = self._measure(without, which, None)
        ratios = self.model.limits.ratios(found, which)
        statistic, window, row, view = np.unravel_index(ratios.argmax(), ratios.shape)
        own = found[:, window, row, view]
        level = own[OFFSET] - own[STEP] if statistic == STEP else 0
        size, series = own[statistic], errors[:, view] - level
        if statistic == NOISE:
            level = self.model.limits.usual[NOISE, window, which[view]]
            size, series = size - level, np.abs(np.diff(series, prepend=np.nan)) - level
        series = series[: len(series) - ratios.shape[2] + row + 1]
        onset = self.end - len(errors) + onset_of(series, size)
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


def onset_of(series: np.ndarray, size: float) -> int:
    """The row from which `series` has stayed, on the whole, over a third of the way to `size`."""
    progress = np.nan_to_num(np.clip(series / (size or 1), -1, 1))
    return len(series) - 1 - int(np.cumsum(progress[::-1] - 1 / 3).argmax())
