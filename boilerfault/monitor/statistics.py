"""The statistics of a residual that are held against limits, each over a ladder of windows.

They are medians, so a start-up or a trip that fills less than half of a window does not move it.
"""

import numpy as np

from boilerfault.compiled import kernel
from boilerfault.monitor import tuning

OFFSET, STEP, NOISE = range(3)
NAMES = ("offset", "step", "noise")
FLAT_LINE = "flat line"
ALL_NAMES = (*NAMES, FLAT_LINE)
_MOST_PARTS = 37
"""A longer window is the median of the means of this many parts, so that its cost does not grow."""


def ladder(step: int, longest: int | None = None) -> tuple[int, ...]:
    """Windows in rows, shortest first, each a third of the next. Each is odd, to have a middle."""
    top = max(tuning.LONGEST_WINDOW // step, 3)
    windows = sorted({max(top // 3**down | 1, min(tuning.SHORTEST_WINDOW, top | 1)) for down in range(20)})
    return tuple(window for window in windows if longest is None or window <= max(longest, windows[0]))


def reach(window: int) -> int:
    """How far back the statistics of a window look: two windows, and room for their parts to round."""
    return 9 * window // 4 + 1


def measure(errors: np.ndarray, ticks: np.ndarray, windows: tuple[int, ...], first: int = 0) -> np.ndarray:
    """[statistic, window, row, column] for the rows from `first`; NaN where a window is too empty.

    `OFFSET` is the median error, `STEP` is that less the one of a window earlier, and `NOISE` is the
    median change from one row to the next.
    """
    found = np.empty((len(NAMES), len(windows), len(errors) - first, errors.shape[1]), np.float32)
    changes = np.abs(np.diff(errors, axis=0, prepend=np.float32(np.nan)))
    rows = np.arange(first, len(errors))
    for place, window in enumerate(windows):
        start = max(first - window, 0)
        medians = trailing_medians(errors, ticks, window, start)
        found[OFFSET, place] = medians[first - start :]
        found[STEP, place] = found[OFFSET, place] - medians[(rows - window - start).clip(0)]
        found[STEP, place, rows < window] = np.nan
        found[NOISE, place] = (
            trailing_medians(changes, ticks, window, first) if window >= tuning.RECENT_ROWS else np.nan
        )
    return found


def trailing_medians(values: np.ndarray, ticks: np.ndarray, window: int, first: int = 0) -> np.ndarray:
    """For the rows from `first`, the median over `window` rows, if most of them have a value.

    The parts of a long window end at set times of the clock, so it matters not where `values` begin.
    """
    stride = -(-window // _MOST_PARTS)
    ends = (
        np.flatnonzero(np.diff(ticks // stride, prepend=ticks[:1] // stride))
        if stride > 1
        else np.arange(len(values))
    )
    parts, medians = window // stride | 1, np.empty((values.shape[1], len(values) - first), np.float32)
    _slide(values, ends, stride, first, medians, np.empty(parts, np.float32), np.empty(parts, np.float32))
    return medians.T


@kernel
def _slide(
    values: np.ndarray, ends: np.ndarray, stride: int, first: int,
    medians: np.ndarray, ring: np.ndarray, ordered: np.ndarray,
) -> None:  # fmt: skip
    """`ring` holds the window's parts as they came, and `ordered` those that are numbers, in order."""
    parts, begin = len(ring), 0
    while begin + parts < len(ends) and ends[begin + parts] <= first:
        begin += 1
    for column in range(values.shape[1]):
        count, written, latest = 0, first, np.nan
        for slot in range(parts):
            ring[slot] = np.nan
        for part in range(begin, len(ends)):
            while written < ends[part]:
                medians[column, written - first] = latest
                written += 1
            total, seen = 0.0, 0
            for row in range(max(ends[part] - stride + 1, 0), ends[part] + 1):
                if not np.isnan(values[row, column]):
                    total += values[row, column]
                    seen += 1
            old, new = ring[part % parts], np.float32(total / seen if seen else np.nan)
            ring[part % parts] = new
            if not np.isnan(old):
                count -= 1
                for slot in range(count):
                    ordered[slot] = ordered[slot + 1] if ordered[slot] >= old else ordered[slot]
            if seen:
                slot = count
                while slot > 0 and ordered[slot - 1] > new:
                    ordered[slot] = ordered[slot - 1]
                    slot -= 1
                ordered[slot] = new
                count += 1
            # A missing part counts as no error, so most of the whole window must agree.
            most = parts // 2 + 1
            latest = min(max(0.0, ordered[count - most]), ordered[most - 1]) if count >= most else np.nan
        while written < len(values):
            medians[column, written - first] = latest
            written += 1
