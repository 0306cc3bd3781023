"""A unit's rows as arrays, each reading with its recent past."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from boilerfault.compiled import kernel
from boilerfault.errors import InputError
from boilerfault.monitor import tuning
from boilerfault.signals.habits import ages
from boilerfault.signals.matrix import as_frame, as_matrix

_LARGEST = 1e15
"""Beyond any real reading, and small enough to square in single precision."""


@dataclass(frozen=True)
class Samples:
    """Rows in time order. `times` are UTC nanoseconds, and `cells` is [row, kind, tag].

    The kinds are the reading, the one before it, the mean of those before that, and the reading's age.
    Each row stands on its own, so any selection of them can be learnt from.
    """

    times: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray, step: int) -> Self:
        cells = np.empty((len(times), 4, values.shape[1]), np.float32)
        cells[:, 0] = np.clip(values, -_LARGEST, _LARGEST)
        _fill_lags(cells, times // step, tuning.RECENT_ROWS)
        cells[:, 3] = ages(cells[:, 0])
        return cls(times, cells)

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> Self:
        return cls(
            np.concatenate([part.times for part in parts]), np.concatenate([part.cells for part in parts])
        )

    @property
    def values(self) -> np.ndarray:
        return self.cells[:, 0]

    @property
    def ages(self) -> np.ndarray:
        return self.cells[:, 3]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | np.ndarray) -> "Samples":
        return Samples(self.times[rows], self.cells[rows])

    def thinned(self, most: int) -> "Samples":
        """At most `most` rows, spread evenly."""
        return self[evenly(len(self), most)]


def evenly(rows: int, most: int) -> np.ndarray:
    return np.linspace(0, rows - 1, min(rows, most)).astype(int)


def arrays_of(frame: pd.DataFrame, tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A user's frame as times and values in time order, and the place in them of each of its rows."""
    frame = as_frame(frame)
    if not isinstance(frame.index, pd.DatetimeIndex):
        raise InputError(f"Expected a frame indexed by time, got {type(frame.index).__name__}.")
    if frame.index.hasnans:
        raise InputError("Some rows have no time. Drop them, or give them one.")
    times = frame.index.as_unit("ns").asi8
    order = np.argsort(times, kind="stable")
    return times[order], as_matrix(frame, tags)[order], np.argsort(order)


@kernel
def _fill_lags(cells: np.ndarray, ticks: np.ndarray, reach: int) -> None:
    """The recent mean is of medians of three, so that one wild sample has no echo in it.

    Where there is no past, as after a stop, the tag is taken to have been steady.
    """
    first = 0
    for row in range(len(cells)):
        while ticks[row] - ticks[first] > reach or row - first > reach:
            first += 1
        for tag in range(cells.shape[2]):
            now, last = cells[row, 0, tag], cells[max(row - 1, first), 0, tag]
            cells[row, 1, tag] = now if np.isnan(last) else last
            total, count = 0.0, 0
            for earlier in range(first + 1, row):
                before, at, after = (
                    cells[earlier - 1, 0, tag],
                    cells[earlier, 0, tag],
                    cells[earlier + 1, 0, tag],
                )
                if not np.isnan(before + at + after):
                    total += min(max(at, min(before, after)), max(before, after))
                    count += 1
            cells[row, 2, tag] = total / count if count else now
