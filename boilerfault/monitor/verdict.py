"""The verdict on a period: which tags are at fault, by how much, since when, and by which statistic."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from boilerfault.monitor import tuning
from boilerfault.monitor.blame import Reconstruction
from boilerfault.monitor.day import Rows
from boilerfault.monitor.episodes import Blame, Episode
from boilerfault.monitor.expected import VIEWS
from boilerfault.monitor.explanation import Expectation
from boilerfault.monitor.model import Model
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.statistics import FLAT_LINE, NAMES, NOISE, OFFSET
from boilerfault.signals import columns

END_ROWS = 144


def examine(model: Model, reading: Reading, first: int) -> Episode:
    """Blame the rows from `first` as one episode, perhaps on no tag."""
    times, model = reading.times, model.on(int(reading.times[first]))
    dead = reading.flat[first:] & ~model.habits.dead(reading.samples.values[first:])
    blames = [
        reading.flat_line(tag, first + int(dead[:, tag].argmax()))
        for tag in np.flatnonzero(dead.any(axis=0)).tolist()
    ]
    aside = np.broadcast_to(dead.any(axis=0), reading.z.shape)
    rows = min(len(times) - first, model.windows[-1] * 3)
    asked = replace(
        model, windows=(*model.windows, rows), limits=model.limits.with_question(model.windows, rows)
    )
    question = Reconstruction(asked, reading, aside, np.zeros_like(aside), first, len(times))
    free = ~np.isnan(reading.z[first:]).all(axis=0) & ~aside[0] & ~reading.idle[-1]
    return Episode(int(times[first]), blames + question.blame(1, free, free)[0], int(times[first]))


def rows_for(model: Model, episode: Episode, read: Callable[[int, int], Rows]) -> Samples:
    """An episode with its lead-up. A long one is judged by how it began and how it stands, at a flat cost."""
    step = model.settings.step
    first, last, each_end = episode.raised_at, episode.last_seen + step, END_ROWS * step
    lead_up = first - 2 * each_end
    ranges = (
        [(lead_up, first + each_end), (last - each_end, last)]
        if last - first > 2 * each_end
        else [(lead_up, last)]
    )
    return Samples.joined([read(*stretch).samples(model.tags) for stretch in ranges])


def verdict(
    model: Model, reading: Reading, first: int, episode: Episode, expectation: Expectation
) -> pd.DataFrame:
    """A row for each tag. `episode` covers the rows from `first`, and `expectation` sets its tags aside."""
    off = reading.samples.values - expectation.expected
    # The size is the present one: that of the last third of the period.
    latest = slice(min(first + 2 * (len(off) - first) // 3, max(len(off) - tuning.RECENT_ROWS, first)), None)
    size, sigma = np.nan_to_num(columns.median(off[latest])), columns.median(expectation.sigma[latest])
    oddness = _oddness(model, reading, first, episode)
    importance, count = 50 * oddness / (oddness + 1), len(model.tags)
    pattern, statistic = np.full(count, "shift"), np.full(count, None)
    moved, hours = np.full(count, np.datetime64("NaT", "ns")), np.full(count, np.nan)
    blames = {model.tags.index(blame.tag): blame for blame in episode.ranked if blame.tag in model.tags}
    weights = {tag: (blame.evidence or oddness[tag]) + 1e-3 for tag, blame in blames.items()}
    for tag, blame in blames.items():
        during = (reading.times >= blame.onset) & (reading.times <= blame.last_seen)
        own = off[during & np.isfinite(off[:, tag]), tag]
        if not blame.open:  # It has recovered, so its size is that of its worst third.
            size[tag] = np.quantile(own, 5 / 6 if blame.size > 0 else 1 / 6) if len(own) else blame.size
        importance[tag] = 50 + 50 * weights[tag] / max(weights.values())
        pattern[tag], statistic[tag] = _pattern(blame, own, sigma[tag]), blame.statistic
        moved[tag], hours[tag] = blame.onset, blame.window * model.settings.step * 24 / tuning.DAY or np.nan
    return pd.DataFrame(
        {
            "importance": importance,
            "faulty": np.isin(np.arange(count), list(blames)),
            "size": size.astype(float),
            "sigmas": size / np.where(sigma > 0, sigma, np.inf).astype(float),
            "pattern": pattern,
            "first_moved": pd.to_datetime(moved, utc=True),
            "statistic": pd.array(statistic, "str"),
            "hours": hours,
            "band": columns.median(expectation.band[latest]).astype(float),
            "predictors": expectation.predictors,
        },
        pd.Index(model.tags, name="tag", tupleize_cols=False),
    )


def _oddness(model: Model, reading: Reading, first: int, episode: Episode) -> np.ndarray:
    """By tag, how unusual its errors are against both its peers and the inputs, and how restless it is."""
    aside = np.broadcast_to(
        [any(tag == blame.tag for blame in episode.blames) for tag in model.tags], reading.z.shape
    )
    errors = reading.residuals(aside, np.zeros_like(aside), rows=slice(first, None)).errors
    window = int(np.abs(np.log(np.array(model.windows) / len(errors))).argmin())
    usual = np.hypot(model.limits.usual[OFFSET], tuning.NOTABLE / 2)
    odd = np.hypot(columns.mean(errors) / usual[window], np.sqrt(columns.mean(errors**2)) / usual[0])
    moves = np.sqrt(columns.mean(np.diff(reading.samples.values[first:].astype(float), axis=0) ** 2))
    unrest = np.nan_to_num(moves / (model.habits.largest_move + 1e-3 * np.nan_to_num(model.spread) + 1e-30))
    return np.hypot(
        np.sqrt(np.nan_to_num(odd.astype(float)).reshape(len(VIEWS), -1).prod(axis=0)),
        np.minimum(unrest, 1e3) ** 2 * tuning.OUTLIER,
    )


def _pattern(blame: Blame, off: np.ndarray, sigma: float) -> str:
    if blame.statistic in (FLAT_LINE, NAMES[NOISE]):
        return "stuck" if blame.statistic == FLAT_LINE else "noise"
    if len(off) < tuning.RECENT_ROWS:
        return "shift"
    if abs(np.median(off)) < off.std() / 2 and np.abs(np.diff(off)).mean() > off.std() / 2:
        return "noise"
    # A drift grows from each third of its course to the next, by much and beyond noise.
    thirds = np.array([np.median(part) for part in np.array_split(off, 3)])
    growth = np.diff(thirds) * np.sign(thirds[-1])
    return "drift" if growth.min() > 0 and growth.sum() > max(abs(thirds[-1]) / 3, sigma) else "shift"
