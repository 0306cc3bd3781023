"""How each instrument usually behaves, and the rule for a flat line that the monitor and tag health share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boilerfault.signals import columns

FEWEST_FLAT_ROWS = 12
"""Rounding alone can repeat a reading a few times."""
FLAT_FACTOR = 4
"""A line is flat after this many times the longest hold of an ordinary day."""
OFTEN = 0.1
"""What happens on this share of days is a habit, and what happens on fewer may be a failure."""
RANGE_TAIL = 0.005
"""The share of readings at each end that a tag's range leaves out, so that wild ones cannot stretch it."""


def ages(values: np.ndarray) -> np.ndarray:
    """For each cell, the rows for which its tag has kept that value. A gap does not end a hold."""
    present = ~np.isnan(values)
    held = np.take_along_axis(values, columns.last_where(present).clip(0), axis=0)
    moved = np.ones(values.shape, bool)
    moved[1:] = held[1:] != held[:-1]
    age = np.arange(len(values), dtype=np.int32)[:, None] - columns.last_where(moved)
    return np.where(present, age.astype(np.float32), np.float32(np.nan))


@dataclass(frozen=True)
class Habits:
    """By tag, in its own unit. `longest_hold` is in rows, and infinite for a set point or a switch."""

    low: np.ndarray
    high: np.ndarray
    longest_hold: np.ndarray
    rests_at: np.ndarray
    """A value at which it often stays between spells of work, as a mill's current does. NaN if none."""
    dead_at: np.ndarray
    """The value at which it last went flat, if that was on the last day or outside its range; else NaN."""
    largest_move: np.ndarray
    """From one row to the next."""
    falls: np.ndarray
    """The share of its moves that are downwards."""
    present: np.ndarray
    """The share of rows in which it has a reading."""

    @classmethod
    def of(
        cls, values: np.ndarray, previous: np.ndarray, age: np.ndarray, days: np.ndarray, rows_a_day: int
    ) -> Self:
        """From some rows of each day, with the readings before them, their `ages` and their `days`."""
        starts = columns.block_starts(days)
        # Days on which a tag hardly moves teach nothing of its holds, or a dead one would excuse itself.
        moving = columns.block_means(np.where(np.isnan(age), np.nan, age < rows_a_day / 8), starts)
        works, seen = moving >= 0.5, np.isfinite(moving).sum(axis=0)
        measured = works.sum(axis=0) > OFTEN * seen
        working = np.repeat(works, np.diff(starts, append=len(days)), axis=0) & (age == 0)
        low, high = columns.quantiles(
            np.where(working | ~measured, values, np.nan), RANGE_TAIL, 1 - RANGE_TAIL
        )

        at_rest = np.where(age >= 2, values, np.nan)
        lowest = np.fmin.reduce(at_rest)
        spells = (np.add.reduceat(at_rest == lowest, starts) > 0) & (
            columns.block_means(age == 0, starts) > OFTEN
        )
        rests_at = np.where(spells.sum(axis=0) > np.maximum(OFTEN * seen, 2), lowest, np.nan)

        free = np.where(_resting(values, low, high, rests_at), 0, age)
        longest = np.where(works, np.fmax.reduceat(free, starts), np.nan)
        usual = columns.quantiles(longest, 1 - 2 * OFTEN)[0]
        hold = np.where(measured, FEWEST_FLAT_ROWS + FLAT_FACTOR * usual, np.inf)
        # A reading that it died at, and never gives in life, stays a sign of death.
        lately = (days == days[-1])[:, None] | (values < low) | (values > high)
        last = columns.last_where((free >= hold) & lately)[-1]
        dead_at = np.where(last >= 0, values[last, np.arange(len(low))], np.nan)
        move = columns.quantiles(np.abs(values - previous), 1 - RANGE_TAIL)[0]
        falls = ((values < previous).sum(axis=0) + 0.5) / ((np.abs(values - previous) > 0).sum(axis=0) + 1)
        return cls(low, high, hold, rests_at, dead_at, move, falls, np.isfinite(age).mean(axis=0))

    def of_tags(self, places: list[int]) -> Self:
        """Those of some tags, by their places. At -1 is a tag of which nothing is known."""
        return type(self)(**{name: np.append(each, np.nan)[places] for name, each in vars(self).items()})

    @property
    def held(self) -> np.ndarray:
        """Whether each tag mostly keeps its value, as a set point or a switch does."""
        return np.isinf(self.longest_hold)

    @property
    def counting(self) -> np.ndarray:
        """Whether each tag only rises, as a totaliser does. Its value says nothing, though its rate would."""
        return self.falls < 2 * RANGE_TAIL

    def flat(self, values: np.ndarray, age: np.ndarray) -> np.ndarray:
        """The readings that are not to be believed, because their instrument has stopped moving."""
        resting = _resting(values, self.low, self.high, self.rests_at)
        return ((age >= self.longest_hold) & ~resting) | self.dead(values)

    def dead(self, values: np.ndarray) -> np.ndarray:
        """The readings that are at the value where their instrument died, or twitch close to it."""
        from_life = np.maximum(self.low - self.dead_at, self.dead_at - self.high)
        return np.abs(values - self.dead_at) <= OFTEN * np.maximum(from_life, 0)

    def wild(self, values: np.ndarray, widths: float = 1) -> np.ndarray:
        """The readings that lie outside their range by so many times its width."""
        low = np.fmin(self.low, self.rests_at)
        margin = widths * (self.high - low)
        return (values < low - margin) | (values > self.high + margin)


def _resting(values: np.ndarray, low: np.ndarray, high: np.ndarray, rests_at: np.ndarray) -> np.ndarray:
    """A valve that is shut or wide open stays at an end of the range through which it moves."""
    near = OFTEN / 2 * (high - low)
    return (np.abs(values - low) <= near) | (np.abs(values - high) <= near) | (values == rests_at)
