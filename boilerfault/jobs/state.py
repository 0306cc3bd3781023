"""The monitor's inputs and state, to and from the fleet file and the result tables."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from boilerfault.fleet import DAY, Unit
from boilerfault.isolation.signatures import load_signatures
from boilerfault.jobs import readings
from boilerfault.jobs.site import Site
from boilerfault.monitor import statistics
from boilerfault.monitor.day import Rows, is_live, warm_up
from boilerfault.monitor.episodes import Answer, Episode
from boilerfault.monitor.learning import Entries, Lesson, around_fault
from boilerfault.monitor.samples import Samples
from boilerfault.monitor.settings import Settings
from boilerfault.results import episodes, faults, feedback, journal, models, schema

LEAD_ROWS, TRAIL_ROWS = 144, 13
"""The rows before and after an episode that are kept in full."""


def moment(nanoseconds: int) -> pd.Timestamp:
    return pd.Timestamp(nanoseconds, tz="UTC")


def settings_of(site: Site, unit: Unit) -> Settings:
    described = site.describe_tags(unit)
    return Settings(
        tags=tuple(tag["tag"] for tag in described),
        step=unit.step.value,
        method=unit.detector,
        load_tags=(unit.load_tag,) if unit.load_tag else (),
        inputs=unit.inputs,
        modes=unit.modes,
        descriptions={tag["tag"]: tag["description"] for tag in described if tag["description"]},
        episodes_per_month=unit.episodes_per_month,
        window=unit.normal_window.value,
    )


def warm_from(unit: Unit, start: pd.Timestamp) -> pd.Timestamp:
    """Where the rows begin on which the results from `start` depend."""
    return start.floor(DAY) - pd.Timedelta(warm_up(unit.step.value))


def rows_of(unit: Unit, seen: readings.Readings) -> Rows:
    running = seen.running
    return Rows(
        tuple(running.columns), unit.step.value, running.index.as_unit("ns").asi8, running.to_numpy(float)
    )


def opening(connection: Connection, unit: Unit, day: pd.Timestamp) -> list[dict[str, Any]]:
    """The live episodes as `day` begins. Before the journal's first day, those that are stored."""
    journalled = journal.closing(connection, unit.name, day - DAY)
    if journalled is not None:
        return journalled
    earlier = episodes.find(connection, unit.name, episodes.KEPT, schema.episodes.c.started_at < day)
    found = [Episode.from_state(row.course).as_it_stood(day.value) for row in earlier]
    return [episode.state() for episode in found if is_live(episode, day.value, unit.step.value)]


def episodes_before(connection: Connection, unit: Unit, day: pd.Timestamp) -> list[Episode]:
    """The episodes of the normal window as they stood when `day` began, however they have gone since."""
    live = [Episode.from_state(course) for course in opening(connection, unit, day)]
    ended = schema.episodes.c.ended_at.between(day - unit.normal_window, day)
    stored = (
        Episode.from_state(row.course) for row in episodes.find(connection, unit.name, episodes.KEPT, ended)
    )
    return [*(each for each in stored if not any(each.continues(other) for other in live)), *live]


def answers_of(connection: Connection, unit: Unit) -> list[Answer]:
    labels = feedback.labels(connection, schema.feedback.c.unit == unit.name)
    return [Answer(label.action, Episode.from_state(label.course)) for label in labels]


def entries_of(site: Site, connection: Connection, unit: Unit, at: pd.Timestamp) -> Entries:
    """What had been entered about the times before `at`."""
    baseline, changed = models.baseline_at(connection, unit.name, at), None
    if baseline is not None:
        column = schema.models.c
        since = (column.status == "accepted", column.window_start >= baseline, column.valid_from < at)
        learnt = models.find(connection, unit.name, "monitor", *since)
        changed = baseline.value, (learnt[-1].valid_from if learnt else at).value
    matches, column = schema.episode_matches.c, schema.episodes.c
    query = select(column.started_at, matches.kind).join_from(
        schema.episodes, schema.episode_matches, matches.episode_id == column.episode_id
    )
    standing = connection.execute(
        query.where(column.unit == unit.name, column.standing_at.is_not(None), matches.position == 1)
    )
    process = {row.started_at.value for row in standing if is_process_kind(site, row.kind)}
    barred = barred_stretches(unit, faults.logged(connection, [unit.name]), at.value)
    return Entries(
        answers_of(connection, unit), barred, changed, lambda episode: episode.raised_at in process
    )


def is_process_kind(site: Site, kind: str) -> bool:
    """Whether a match in the library is anything but a fault of one instrument."""
    return not any(each.alone and each.kind == kind for each in load_signatures(site.fleet.signatures_path))


def barred_stretches(unit: Unit, log: pd.DataFrame, at: int) -> list[tuple[int, int]]:
    """The fleet file's exclusions, and the time around each fault that was logged before `at`."""
    horizons = (unit.horizons.get(kind, unit.horizon) for kind in log.kind)
    return [(first.value, last.value) for first, last in unit.excluded] + [
        around_fault(time.value, 0 if horizon == "auto" else horizon.value)
        for time, horizon in zip(log.time, horizons, strict=True)
        if time.value < at
    ]


def episode_rows(unit: Unit, found: Sequence[Episode]) -> list[dict[str, Any]]:
    """For the episodes table. An excused one is nobody's business."""
    return [_episode_row(unit, episode) for episode in found if not episode.excused]


def _episode_row(unit: Unit, episode: Episode) -> dict[str, Any]:
    raised, last = moment(episode.raised_at), moment(episode.last_seen)
    return {
        "started_at": raised,
        "raised_at": raised,
        "last_alarm_at": last,
        "onset_at": moment(episode.onset),
        "standing_at": None if episode.standing_at is None else moment(episode.standing_at),
        "adopted_at": None if episode.adopted_at is None else moment(episode.adopted_at),
        "ended_at": None if episode.open else last + unit.step,
        "shown_from": raised - LEAD_ROWS * unit.step,
        "shown_until": last + TRAIL_ROWS * unit.step,
        "peak_score": episode.peak_score,
        "recent_score": episode.recent_score,
        "growth": episode.growth,
        "course": episode.state(),
    }


def read_lessons(
    site: Site, connection: Connection, unit: Unit, start: pd.Timestamp, end: pd.Timestamp
) -> dict[int, Lesson]:
    tags, windows = len(readings.columns(site, unit)), len(statistics.ladder(unit.step.value))
    return {
        row.day.value // DAY.value: Lesson(
            Samples(
                np.frombuffer(row.times, np.int64), np.frombuffer(row.cells, np.float32).reshape(-1, 4, tags)
            ),
            row.errors
            and np.frombuffer(row.errors, np.float32).reshape(2, len(statistics.NAMES), windows, -1),
        )
        for row in journal.read_lessons(connection, unit.name, _digest(site, unit), start, end)
    }


def save_lessons(site: Site, connection: Connection, unit: Unit, lessons: Mapping[int, Lesson]) -> None:
    by_day = {
        moment(day * DAY.value): {
            "times": lesson.samples.times.tobytes(),
            "cells": lesson.samples.cells.tobytes(),
            "errors": None if lesson.errors is None else lesson.errors.tobytes(),
        }
        for day, lesson in lessons.items()
    }
    journal.save_lessons(connection, unit.name, _digest(site, unit), by_day)


def _digest(site: Site, unit: Unit) -> str:
    """Changes with whatever decides the running rows."""
    shaping = f"{readings.digest(site, unit)} {unit.load_tag} {unit.running_above} {unit.settle}"
    return hashlib.sha256(shaping.encode()).hexdigest()[:16]
