"""Rows made ready for the regressions, and the residuals that they leave once some cells are set aside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boilerfault.monitor import tuning
from boilerfault.monitor.episodes import Blame
from boilerfault.monitor.expected import PEERS, Regressions
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.settings import Settings
from boilerfault.monitor.statistics import FLAT_LINE
from boilerfault.signals.columns import last_where
from boilerfault.signals.habits import Habits


@dataclass(frozen=True)
class Residuals:
    """[row, regression], in spreads of the tag."""

    predicted: np.ndarray
    widening: np.ndarray
    """How much wider than usual the limits are, for want of a predictor or in unfamiliar operation."""
    errors: np.ndarray
    """Actual minus predicted, over the widening. This is what the statistics measure."""
    reliance: np.ndarray
    """[regression, tag]: the weight of each predictor in the last row."""


@dataclass(frozen=True)
class Reading:
    settings: Settings
    habits: Habits
    regressions: Regressions
    samples: Samples

    @property
    def times(self) -> np.ndarray:
        return self.samples.times

    @cached_property
    def ticks(self) -> np.ndarray:
        return self.times // self.settings.step

    @cached_property
    def flat(self) -> np.ndarray:
        return self.habits.flat(self.samples.values, self.samples.ages)

    @cached_property
    def newly_flat(self) -> np.ndarray:
        """Where a tag goes flat after some days of life."""
        before = np.roll(last_where(self.flat), 1, axis=0)
        before[:1] = -1
        lived = (before < 0) | (self.times[:, None] - self.times[before] > tuning.STEADY_DAYS * tuning.DAY)
        return self.flat & lived & ~self.habits.dead(self.samples.values)

    @cached_property
    def idle(self) -> np.ndarray:
        """Where a set point or a stopped mill stays put. It would explain any fault too easily."""
        values = self.samples.values
        return (self.samples.ages > 0) & (self.habits.held | (values == self.habits.rests_at))

    @cached_property
    def echoing(self) -> np.ndarray:
        """Where wild or dead readings are over, but are still among a tag's lags."""
        wild = self.habits.wild(self.samples.cells[:, :3])
        return wild[:, 1:].any(axis=1) & ~wild[:, 0]

    @cached_property
    def terms(self) -> np.ndarray:
        return self.regressions.scaling.terms(self.regressions.scaling.scaled(self.samples.cells[:, :3]))

    @cached_property
    def z(self) -> np.ndarray:
        """The scaled readings; NaN where missing or flat."""
        return np.where(self.flat, np.nan, self.terms[:, : len(self.settings.tags)])

    @cached_property
    def novelty(self) -> np.ndarray:
        values = np.where(self.flat, np.nan, self.samples.values)
        return self.regressions.inputs.novelty(values, self.habits, self.regressions.scaling.spread)

    def flat_line(self, tag: int, row: int) -> Blame:
        """The blame for a tag that is flat in `row`, dated from when it last moved."""
        moved, now = np.flatnonzero(self.samples.ages[: row + 1, tag] == 0), int(self.times[row])
        return Blame(
            self.settings.tags[tag], FLAT_LINE, 0, PEERS, int(self.times[moved.max(initial=0)]), now, now
        )

    def residuals(
        self, aside: np.ndarray, past: np.ndarray, which: np.ndarray | None = None, rows: slice = slice(None)
    ) -> Residuals:
        """In `rows`, for `which` regressions. Cells `aside` predict nothing; `past` ones have no error."""
        which = np.arange(self.regressions.sources.size) if which is None else which
        z, targets = self.z[rows], which % len(self.settings.tags)
        absent = aside[rows] | np.isnan(z) | self.echoing[rows]
        predicted, widening, reliance = self.regressions.predict(self.terms[rows], absent, which)
        novelty = np.where(aside[rows], 0, self.novelty[rows]).max(axis=1, keepdims=True)
        # An input's own limits stay, or a failed load sensor would pass for a new load.
        drives = self.regressions.inputs.driving[targets]
        widening = widening * np.where(drives, 1, 1 + tuning.MOST_WIDENING * novelty).astype(np.float32)
        errors = (np.where(past[rows], np.nan, z)[:, targets] - predicted) / widening
        return Residuals(predicted, widening, errors, reliance)
