"""From samples to a model, with limits from errors on days that its regressions had not seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from boilerfault.errors import InputError
from boilerfault.monitor import statistics, tuning
from boilerfault.monitor.expected import VIEWS, Regressions
from boilerfault.monitor.limits import Limits, summarise
from boilerfault.monitor.model import PAPER_METHODS, Model, Normal
from boilerfault.monitor.reading import Reading
from boilerfault.monitor.samples import Samples, evenly
from boilerfault.monitor.settings import Settings
from boilerfault.signals.habits import Habits

FEWEST_ROWS = 50
FOLDS = 5
KEPT_ROWS = 1000
"""Normal rows that a model keeps, for the paper's trees."""


@dataclass(frozen=True)
class Training:
    """Samples to learn from. `days` numbers the day of each, and the masks are [row, tag]."""

    samples: Samples
    days: np.ndarray
    rows_a_day: int
    barred: np.ndarray
    level: np.ndarray
    """The readings that may set their tag's level: not those from before it changed for good."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Training":
        return Training(
            self.samples[rows], self.days[rows], self.rows_a_day, self.barred[rows], self.level[rows]
        )

    def habits(self) -> Habits:
        values, ages = self.samples.values, self.samples.ages
        return Habits.of(
            np.where(self.barred & (ages == 0), np.nan, values),
            self.samples.cells[:, 1],
            ages,
            self.days,
            self.rows_a_day,
        )

    def believed(self, habits: Habits) -> Samples:
        """The samples, with NaN for each cell that is barred, flat, wild or of a totaliser."""
        samples = self.samples
        out = (
            self.barred
            | habits.flat(samples.values, samples.ages)
            | habits.wild(samples.cells[:, :3]).any(axis=1)
        )
        out |= habits.counting
        return Samples(samples.times, np.where(out[:, None], np.float32(np.nan), samples.cells))

    def regressions(self, settings: Settings, habits: Habits) -> Regressions:
        return Regressions.fit(settings, habits, self.believed(habits), self.days, self.level)


def fit_rows(
    settings: Settings, rows: Samples, barred: np.ndarray | None = None, level: np.ndarray | None = None
) -> Model:
    """A model from consecutive rows alone. In a short window, blocks of rows take the place of days."""
    barred = np.zeros(rows.values.shape, bool) if barred is None else barred
    level = np.ones_like(barred) if level is None else level
    used = (np.isfinite(rows.values) & ~barred).any(axis=1)
    if (count := len(np.unique(rows.times[used]))) < FEWEST_ROWS:
        raise InputError(
            f"The normal window has {count} rows with data, and a monitor needs at least {FEWEST_ROWS}. "
            "Give it a longer one."
        )
    rows_a_day = max(min(tuning.DAY // settings.step, used.sum() // tuning.FORTNIGHT), 3)
    days = np.arange(-used.sum(), 0) // rows_a_day
    kept = slice(None) if used.all() else used  # A slice copies nothing.
    whole = Training(rows[kept], days, rows_a_day, barred[kept], level[kept])
    training, windows = (
        whole[evenly(len(days), tuning.MOST_SAMPLES)],
        statistics.ladder(settings.step, used.sum() // 6),
    )
    habits = training.habits()
    errors = held_out_errors(
        settings, habits, windows, training, whole[-rows_a_day * tuning.ERROR_DAYS // 2 :]
    )
    return assemble(settings, habits, windows, training, np.array(list(errors.values())), whole)


def held_out_errors(
    settings: Settings, habits: Habits, windows: tuple[int, ...], training: Training, rows: Training
) -> dict[int, np.ndarray]:
    """By day of the consecutive `rows`, the errors of regressions that were fitted without that day."""
    errors, all_days = {}, np.unique(training.days)
    for fold in np.array_split(np.unique(rows.days), FOLDS):
        others = all_days[(all_days < fold[0]) | (all_days > fold[-1])]
        nearest = others[np.argsort(np.abs(others - fold.mean()), kind="stable")[: tuning.FORTNIGHT]]
        rest = training[np.isin(training.days, others)]
        rest = replace(rest, level=np.isin(rest.days, nearest)[:, None])
        regressions = rest.regressions(settings, habits)
        edges = np.searchsorted(rows.days, np.append(fold, fold[-1] + 1))
        part = rows[(start := max(edges[0] - statistics.reach(windows[-1]), 0)) : edges[-1]]
        reading = Reading(settings, habits, regressions, part.samples)
        residuals = reading.residuals(part.barred, part.barred).errors * np.tile(
            regressions.scaling.spread, len(VIEWS)
        )
        for day, first, end in zip(fold, edges - start, edges[1:] - start, strict=False):
            errors[int(day)] = summarise(
                statistics.measure(residuals[:end], reading.ticks[:end], windows, first)
            ).astype(np.float32)
    return errors


def assemble(
    settings: Settings, habits: Habits, windows: tuple[int, ...], training: Training,
    errors: np.ndarray, for_paper: Training | None = None,
) -> Model:  # fmt: skip
    """`errors` are by day, as `limits.summarise` gives them, in the tags' own units."""
    regressions = training.regressions(settings, habits)
    spread, raising = (
        np.tile(each, len(VIEWS)) for each in (regressions.scaling.spread, ~regressions.inputs.imposed)
    )
    limits = Limits.of(
        settings,
        windows,
        errors / spread,
        training.rows_a_day,
        raising & (spread > 0),
        np.sqrt(regressions.variance),
    )
    regressions = regressions.knowing(limits.usual[statistics.OFFSET, -1])
    normal = training[evenly(len(training.days), KEPT_ROWS)].believed(habits)
    reading = Reading(settings, habits, regressions, normal)
    nothing = np.zeros(normal.values.shape, bool)
    residuals = reading.z - reading.residuals(nothing, nothing, np.arange(len(settings.tags))).predicted
    paper = None
    if settings.method in PAPER_METHODS:
        source = for_paper or training
        values = np.where(source.barred, np.nan, source.samples.values)
        paper = PAPER_METHODS[settings.method]().fit(pd.DataFrame(values, columns=list(settings.tags)))
    kept = Normal(
        normal.times,
        normal.values.copy(),
        np.clip(residuals, -1e4, 1e4).astype(np.float16),
        len((for_paper or training).days),
    )
    days = len(errors) * training.rows_a_day * settings.step / tuning.DAY
    return Model(
        settings,
        windows,
        habits,
        regressions,
        limits,
        kept,
        paper,
        int(normal.times[-1]),
        bool(days < tuning.FORTNIGHT),
    )
