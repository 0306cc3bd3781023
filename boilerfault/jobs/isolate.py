"""Isolate: explain the episodes that are new or have grown."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Row, delete, select, update

from boilerfault.compiled import one_blas_thread
from boilerfault.database.bulk import read_frame, write_frame
from boilerfault.fleet import DAY, Unit
from boilerfault.jobs import readings, state
from boilerfault.jobs.explanation import Explanation, explain
from boilerfault.jobs.site import Site
from boilerfault.jobs.stored import duties
from boilerfault.monitor import evidence
from boilerfault.monitor.episodes import Episode
from boilerfault.monitor.explanation import Expectation
from boilerfault.results import episodes, journal, schema
from boilerfault.results.schema import propagation, scores, tag_values

LEAST_PROPAGATION = 1.0
PROPAGATION_ROWS = 10
UNEXPLAINED = "Its tags can no longer be read from the historian."


@one_blas_thread()
def isolate(site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp) -> None:
    """Whatever `detect` left unexplained up to `end`, so that a run that died is made good."""
    with site.results.job("isolate", unit.name, start, end) as job:
        with job.read() as connection:
            due = unexplained(connection, unit, end)
            times = _undetailed_times(connection, unit, due)
        explanations = [explain(site, unit, episode) for episode in due]
        breaks = np.flatnonzero(np.diff(times) > unit.step) + 1
        stretches = [(times[rows[0]], times[rows[-1]] + unit.step) for rows in _runs(len(times), breaks)]
        details = [_details(site, unit, first, last) for first, last in stretches]
        with job.commit(f"{len(due)} episodes explained") as connection:
            for episode, explanation in zip(due, explanations, strict=True):
                _save(connection, episode, explanation)
            for (first, last), (values, spread) in zip(stretches, details, strict=True):
                write_frame(connection, tag_values, values)
                write_frame(connection, propagation, spread)
                done = (scores.c.unit == unit.name, scores.c.time >= first, scores.c.time < last)
                connection.execute(update(scores).where(*done).values(detailed=True))


def unexplained(connection: Connection, unit: Unit, end: pd.Timestamp) -> list[Row[Any]]:
    column = schema.episodes.c
    return episodes.find(connection, unit.name, episodes.KEPT, ~column.explained, column.shown_from < end)


def _runs(length: int, breaks: np.ndarray) -> list[np.ndarray]:
    return np.split(np.arange(length), breaks) if length else []


def _undetailed_times(connection: Connection, unit: Unit, due: list[Row[Any]]) -> pd.DatetimeIndex:
    """Detail depends only on the time, so a long episode pays only for its new rows."""
    times = pd.DatetimeIndex([], tz="UTC")
    for episode in due:
        shown = (scores.c.time >= episode.shown_from, scores.c.time < episode.shown_until)
        query = select(scores.c.time).where(scores.c.unit == unit.name, ~scores.c.detailed, *shown)
        times = times.union(pd.DatetimeIndex(read_frame(connection, query).time))
    return times.sort_values()


def _details(
    site: Site, unit: Unit, start: pd.Timestamp, end: pd.Timestamp
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Actual and expected values of every tag, and Method 2's importances."""
    seen = readings.read(site, unit, state.warm_from(unit, start), end)
    rows, values, spread = state.rows_of(unit, seen), [], [pd.DataFrame({"importance": []})]
    for day in pd.date_range(start.floor(DAY), end, freq=DAY, inclusive="left"):
        with site.results.read() as connection:
            on_duty = duties(connection, unit, max(day, start), min(day + DAY, end))
            found = [
                Episode.from_state(course) for course in journal.closing(connection, unit.name, day) or []
            ]
        for duty in on_duty:
            own, judged, model = seen.between(duty.start, duty.end), {}, duty.model
            if model and not own.running.empty:
                samples = rows.warmed(duty.start.value, duty.end.value, model.tags)[0]
                shown = Expectation.of(model, model.read(samples), found)
                bounds = {
                    "expected": shown.expected,
                    "low": shown.expected - shown.band,
                    "high": shown.expected + shown.band,
                }
                judged = {name: model.frame(samples.times, each) for name, each in bounds.items()}
                actual = model.frame(samples.times, samples.values)
                spread.append(
                    _narrow(
                        unit,
                        importance=evidence.propagation(
                            model, actual, judged["expected"], PROPAGATION_ROWS, duty.start
                        ),
                    )
                )
            values.append(
                _narrow(
                    unit,
                    actual=own.frame,
                    **{name: each.reindex_like(own.frame) for name, each in judged.items()},
                )
            )
    return pd.concat(values), pd.concat(spread[1:] or spread).query(f"importance >= {LEAST_PROPAGATION}")


def _narrow(unit: Unit, **wide: pd.DataFrame) -> pd.DataFrame:
    like = next(iter(wide.values()))
    keys = {
        "time": like.index.repeat(like.shape[1]),
        "tag": np.tile(like.columns, len(like)),
        "unit": unit.name,
    }
    return pd.DataFrame(keys | {name: frame.to_numpy(float).ravel() for name, frame in wide.items()})


def _save(connection: Connection, episode: Row[Any], explanation: Explanation | None) -> None:
    """An episode that can no longer be explained keeps what was said of it."""
    words = {"verdict": episode.verdict or UNEXPLAINED}
    if explanation is not None:
        for table, rows in (
            (schema.episode_tags, explanation.tags),
            (schema.episode_matches, explanation.matches),
        ):
            connection.execute(delete(table).filter_by(episode_id=episode.episode_id))
            write_frame(connection, table, rows.assign(episode_id=episode.episode_id))
        words = {"verdict": explanation.sentence, "rule": explanation.rule}
    changed = update(schema.episodes).filter_by(episode_id=episode.episode_id)
    connection.execute(changed.values(words | {"explained": True}))
