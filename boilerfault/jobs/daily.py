"""Each tag's day in one row: its mean, what was expected of it, and its instrument's health."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete

from boilerfault.database.bulk import write_frame
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs.readings import Readings
from boilerfault.monitor.day import Rows
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.explanation import Expectation
from boilerfault.monitor.model import Model
from boilerfault.monitor.watch import Watched
from boilerfault.results.schema import tag_days
from boilerfault.signals import columns
from boilerfault.signals.health import grade_tags


def summarise(
    unit: Unit, day: Readings, rows: Rows, model: Model | None,
    spells: Sequence[tuple[Model, Watched]], episodes: Sequence[Episode],
) -> pd.DataFrame:  # fmt: skip
    """`model` is the day's last, and `spells` are what each of its models watched."""
    if day.frame.empty:
        return pd.DataFrame()
    runs, tags = (day.state == "running").to_numpy(), day.frame.columns
    ages = rows.read(day.frame.index[0].value, day.frame.index[-1].value + 1).ages
    places = [model.tags.index(tag) if model and tag in model.tags else -1 for tag in tags]
    habits = model.habits.of_tags(places) if model else None
    expected = [np.zeros((0, len(tags)))]
    for own, watched in spells:
        # Both means cover the same rows, so that their difference is the day's residual.
        values = np.where(
            np.isnan(watched.reading.samples.values),
            np.nan,
            Expectation.of(own, watched.reading, episodes).expected,
        )
        expected.append(
            pd.DataFrame(values[-len(watched.score) :], columns=own.tags).reindex(columns=tags).to_numpy()
        )
    means = {
        "actual": (day.frame[runs] if runs.any() else day.frame).mean(),
        "expected": columns.mean(np.vstack(expected)),
    }
    return (
        grade_tags(day.frame, runs, ages, habits, 24 * unit.step / DAY)
        .assign(**means)
        .reset_index(names="tag")
    )


def replace(
    connection: Connection, unit: Unit, days: list[pd.DataFrame], start: pd.Timestamp, end: pd.Timestamp
) -> None:
    replaced = (tag_days.c.unit == unit.name, tag_days.c.day >= start, tag_days.c.day < end)
    connection.execute(delete(tag_days).where(*replaced))
    write_frame(connection, tag_days, pd.concat(days).assign(unit=unit.name))
