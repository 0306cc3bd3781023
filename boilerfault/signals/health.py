"""The health of each tag's instrument over a day, against its habits."""

import numpy as np
import pandas as pd

from boilerfault.signals.habits import Habits

MISSING_SHARE = 0.5
RANGE_MARGIN = 3.0  # widths of the normal range; most process faults stay nearer
SPIKE_FACTOR = 3.0  # times the tag's largest usual move
FEWEST_SPIKES = 3
OUTSIDE_HOURS = 0.5

Finding = tuple[str, str | None] | None


def grade_tags(
    day: pd.DataFrame, running: np.ndarray, ages: np.ndarray, habits: Habits | None, hours: float
) -> pd.DataFrame:
    """By tag: `grade` (good, missing, stuck, out of range or spiking) and `reason`.

    `ages` are those of the `running` rows, which are `hours` apart. Only these can look stuck, out of
    range or spiking, since a unit that is off rests at odd values. Without habits, only absence shows.
    """
    everything = day.to_numpy(np.float32, na_value=np.nan)
    everything = np.where(np.isfinite(everything), everything, np.nan)
    present = np.isfinite(everything).sum(axis=0) / max(len(day), 1)
    usually = np.ones(len(present)) if habits is None else habits.present
    findings = [_absent(*shares) for shares in zip(present, usually, strict=True)]
    if habits is not None:
        values = everything[running]
        flat, wild = habits.flat(values, ages), habits.wild(values, RANGE_MARGIN) & ~habits.held
        spikes = _spikes(values)
        spikes[~(spikes > SPIKE_FACTOR * habits.largest_move) | habits.held] = 0
        spikes[(spikes > 0).sum(axis=1) > max(2, len(present) / 4)] = 0  # many at once is the process
        for tag in range(len(findings)):
            # A tag that died while running stays on the list through a stop, which is when it can be mended.
            still_dead = not len(values) and (everything[:, tag] == habits.dead_at[tag]).all()
            findings[tag] = (
                findings[tag]
                or (
                    ("stuck", f"Still reads {habits.dead_at[tag]:.4g}, as it did while running.")
                    if still_dead
                    else None
                )
                or _stuck(values[flat[:, tag], tag], ages[flat[:, tag], tag], hours)
                or _out_of_range(
                    values[wild[:, tag], tag], spikes[:, tag], hours, habits.low[tag], habits.high[tag]
                )
                or _spiking(spikes[:, tag], habits.largest_move[tag])
            )
    healthy = "good", None if running.any() else "Only its presence was judged: the unit was not running."
    return pd.DataFrame([each or healthy for each in findings], day.columns, ["grade", "reason"], dtype="str")


def _absent(present: float, usually: float) -> Finding:
    if present == 0:
        return "missing", "No good sample."
    if present < MISSING_SHARE * usually:
        return "missing", f"No good value for {100 - 100 * present:.0f} % of the time."
    return None


def _stuck(flat: np.ndarray, ages: np.ndarray, hours: float) -> Finding:
    if not len(flat):
        return None
    lasted = max(ages.max(), 1) * hours
    return "stuck", f"Reads {flat[-1]:.4g} while the unit runs, unchanged for at least {lasted:.1f} h."


def _out_of_range(wild: np.ndarray, spikes: np.ndarray, hours: float, low: float, high: float) -> Finding:
    if len(wild) > np.count_nonzero(spikes) and len(wild) * hours >= OUTSIDE_HOURS:
        worst = wild[np.abs(wild - low).argmax()]
        return "out of range", f"Reached {worst:.4g}; it normally lies from {low:.4g} to {high:.4g}."
    return None


def _spiking(spikes: np.ndarray, usual: float) -> Finding:
    if (count := np.count_nonzero(spikes)) >= FEWEST_SPIKES:
        return "spiking", f"{count} spikes of up to {spikes.max():.4g}; a usual move is under {usual:.4g}."
    return None


def _spikes(values: np.ndarray) -> np.ndarray:
    """How far each inner row stands out from both of its neighbours, in one direction."""
    before, after = values[1:-1] - values[:-2], values[1:-1] - values[2:]
    return np.where(np.sign(before) != np.sign(after), 0.0, np.minimum(np.abs(before), np.abs(after)))
