"""The monitor's journal: the episodes with which each day ended, and what each day has to teach."""

import hashlib
import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, delete, insert, select

from boilerfault.results.schema import lessons, watched_days

Courses = list[dict[str, Any]]


def digest(episodes: Courses | None) -> str:
    return hashlib.sha256(json.dumps(episodes or [], sort_keys=True).encode()).hexdigest()[:16]


def closing(connection: Connection, unit: str, day: pd.Timestamp) -> Courses | None:
    """The live episodes at the end of the latest watched day up to `day`; None if there is no such day."""
    query = select(watched_days.c.episodes).where(watched_days.c.unit == unit, watched_days.c.day <= day)
    return connection.scalar(query.order_by(watched_days.c.day.desc()).limit(1))


def save_day(
    connection: Connection, unit: str, day: pd.Timestamp, opening: Courses, episodes: Courses
) -> None:
    connection.execute(delete(watched_days).filter_by(unit=unit, day=day))
    row = {"opening": digest(opening), "closing": digest(episodes), "episodes": episodes}
    connection.execute(insert(watched_days), {"unit": unit, "day": day} | row)


def opening_after(connection: Connection, unit: str, day: pd.Timestamp) -> str | None:
    """The digest of the episodes with which the next watched day after `day` began."""
    query = select(watched_days.c.opening).where(watched_days.c.unit == unit, watched_days.c.day > day)
    return connection.scalar(query.order_by(watched_days.c.day).limit(1))


def first_broken_day(connection: Connection, unit: str) -> pd.Timestamp | None:
    """The first day that began with other episodes than the one before now ends with, as after a rerun."""
    query = select(*watched_days.c["day", "opening", "closing"]).filter_by(unit=unit)
    days = connection.execute(query.order_by(watched_days.c.day))
    return next((day.day for before, day in pairwise(days) if day.opening != before.closing), None)


def read_lessons(
    connection: Connection, unit: str, settings: str, start: pd.Timestamp, end: pd.Timestamp
) -> list[Row[Any]]:
    query = select(lessons).filter_by(unit=unit, settings=settings)
    return list(connection.execute(query.where(lessons.c.day >= start, lessons.c.day < end)))


def save_lessons(
    connection: Connection, unit: str, settings: str, by_day: Mapping[pd.Timestamp, dict[str, Any]]
) -> None:
    if by_day:
        connection.execute(delete(lessons).filter_by(unit=unit).where(lessons.c.day.in_(list(by_day))))
        key = {"unit": unit, "settings": settings}
        connection.execute(insert(lessons), [key | {"day": day} | row for day, row in by_day.items()])


def forget_lessons(connection: Connection, unit: str, start: pd.Timestamp, end: pd.Timestamp) -> None:
    within = (lessons.c.day >= start.floor("D"), lessons.c.day < end)
    connection.execute(delete(lessons).filter_by(unit=unit).where(*within))
