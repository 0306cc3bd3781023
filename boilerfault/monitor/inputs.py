"""Inputs: load, weather, set points and modes. They explain other tags, and are not blamed for moving."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from boilerfault.monitor import tuning
from boilerfault.monitor.settings import Settings
from boilerfault.signals.habits import Habits

_IMPOSED = re.compile(
    r"ambient|outdoor|outside|weather|humidity|baromet|atmospher|wind.?(speed|dir)|dew.?point|set.?p(oin)?t"
    r"|(?<![a-z])(sp|demand|target)(?![a-z])",
    re.IGNORECASE,
)
_STATES = 16
"""A mode is a switch or a count, so its values are the whole numbers below this."""


@dataclass(frozen=True)
class Inputs:
    """Flags by tag. `imposed` tags raise no alarm of their own, and include the modes."""

    imposed: np.ndarray
    modes: np.ndarray
    load: np.ndarray
    """The load tags that were named, or else the tag that most others follow, if many do."""
    known: np.ndarray
    """[state, tag]: whether a mode has been in that state for long enough to have been learnt."""

    @classmethod
    def of(
        cls, settings: Settings, values: np.ndarray, habits: Habits, correlation: np.ndarray, days: int
    ) -> Self:
        def named(names: tuple[str, ...] | None) -> np.ndarray:
            return np.array([tag in (names or ()) for tag in settings.tags])

        counts = np.zeros((_STATES, values.shape[1]))
        switched = np.flatnonzero(habits.held | named(settings.modes) | (np.fmod(habits.high, 1) == 0))
        counts[:, switched] = [(values[:, switched] == state).sum(axis=0) for state in range(_STATES)]
        modes = counts.sum(axis=0) > tuning.FOLLOWS * np.isfinite(values).sum(axis=0)
        modes = modes if settings.modes is None else named(settings.modes)
        words = [f"{tag} {settings.descriptions.get(tag, '')}" for tag in settings.tags]
        imposed = habits.held | np.array([bool(_IMPOSED.search(each)) for each in words])
        imposed = imposed if settings.inputs is None else named(settings.inputs)
        load = named(settings.load_tags)
        imposed = imposed | modes | load
        if not load.any():
            follows = (np.abs(correlation) > tuning.FOLLOWS) & ~imposed
            if follows.sum(axis=1).max() >= max(3, len(load) / 8):
                load[(follows * correlation**2).sum(axis=1).argmax()] = True
        return cls(
            imposed, modes, load, counts >= min(tuning.STEADY_DAYS / days, 1 / tuning.FORTNIGHT) * len(values)
        )

    @property
    def driving(self) -> np.ndarray:
        return self.imposed | self.load

    def unfamiliar(self, novelty: np.ndarray) -> np.ndarray:
        """By row, the load or mode that is so new as to widen the limits by half; -1 if there is none."""
        told = novelty * (self.load | self.modes)
        return np.where(told.max(axis=1) * tuning.MOST_WIDENING > 0.5, told.argmax(axis=1), -1)

    def novelty(self, values: np.ndarray, habits: Habits, spread: np.ndarray) -> np.ndarray:
        """[row, tag]: the spreads by which an input is beyond its range; the most in a new state."""
        low, high = np.fmin(habits.low, habits.rests_at), habits.high
        beyond = np.fmax(np.maximum(low - values, values - high) / spread, 0) * self.driving
        for tag in np.flatnonzero(self.modes):
            states = values[:, tag]
            whole = np.isin(states, np.arange(_STATES))
            if self.known[:, tag].any():
                new = whole & ~self.known[np.where(whole, states, 0).astype(int), tag]
                beyond[:, tag] = tuning.MOST_WIDENING * new
        return beyond
